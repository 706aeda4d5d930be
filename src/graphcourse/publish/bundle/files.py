"""The course's own files. A working copy also holds keys and private work, so all are listed."""

import os
import subprocess
from pathlib import Path

from graphcourse.course.manifest import Course, CourseError
from graphcourse.publish.folders import written_earlier

REQUIRED = (
    *("start.py", "pyproject.toml", "hatch_build.py", "README.md", "LICENSE"),
    *(f"requirements{kind}.txt" for kind in ("", "-postgres", "-site", "-server")),
)
PATTERNS = {
    ".": "README.*.md conftest.py requirements-dev.txt .env.example .gitignore .gitattributes",
    ".ci": "run *.py",
    ".github/workflows": "*.yml",
    "benchmarks": "*.py",
    "bootstrap": "*.py",
    "docs": "**/*.md **/*.png **/*.svg",
    "src/graphcourse": (
        "**/*.py py.typed **/*.html **/*.css **/*.js **/*.j2 clinic/catalogue/*/*.toml "
        "shop/records.toml gateway/config/default.yaml agent_runtime/telemetry/alerts.yml "
        "course/langgraph_project/langgraph.json publish/**/*.toml publish/**/LICENSE "
        "publish/**/README.md"
    ),
    "teaching": "**/*.md **/*.toml",
    "tests": "**/*.py clinic/*.toml gateway/formats/*.yaml gateway/formats/*.sql",
    "translations": "**/*.md",
}
NEVER_INSIDE = {"__pycache__", "my-course", "gateway-data", "venv"}


def course_files(course: Course) -> tuple[list[str], list[str]]:
    """The files to ship, and those that look like the course's but were added to this copy."""
    root, named = course.root, {*REQUIRED, *course.shipped_files}
    if missing := sorted(path for path in named if not (root / path).is_file()):
        raise CourseError(f"A bundle needs {root / missing[0]}, which is missing.")
    matched = {
        path.relative_to(root).as_posix()
        for folder, patterns in PATTERNS.items()
        for pattern in patterns.split()
        for path in (root / folder).glob(pattern)
        if path.is_file() and (path.name == pattern or not path.name.startswith("."))
        if is_in_the_open(path, root / folder)
    }
    known = known_files(root)
    strays = matched - named - known if known else set()
    return sorted(named | matched - strays), sorted(strays)


def is_in_the_open(path: Path, top: Path) -> bool:
    """Not behind a link, nor in a private folder, nor in the output of a command."""
    folders = [top / folder for folder in path.relative_to(top).parents[:-1]]
    return not any(each.is_symlink() for each in (path, *folders)) and not any(
        folder.name.startswith(".")
        or folder.name in NEVER_INSIDE
        or any(folder.glob(".graphcourse*"))
        for folder in folders
    )


def known_files(root: Path) -> set[str]:
    """What git tracks, or what this bundle came with. A ZIP download has neither list."""
    if not (root / ".git").exists():
        return written_earlier(root / ".graphcourse-bundle.json")
    try:
        listing = subprocess.run(["git", "ls-files", "-z"], cwd=root, capture_output=True).stdout
    except FileNotFoundError:
        return set()
    return set(os.fsdecode(listing).split("\0")) - {""}

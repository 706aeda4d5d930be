"""Libraries that only some commands need, and that start.py installs when one does."""

import importlib
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from graphcourse.course.manifest import CourseError, course_root
from graphcourse.language import tr

START_VARIABLE = "GRAPHCOURSE_START"  # start.py puts its own path there
EXTRAS = {
    "postgres": ["procrastinate", "psycopg", "psycopg_pool", "langgraph.checkpoint.postgres"],
    "site": ["zensical"],
}


def has_extra(name: str) -> bool:
    try:
        return all(map(find_spec, EXTRAS[name]))
    except ModuleNotFoundError:  # the parent of a dotted name
        return False


def how_to_install(name: str) -> str:
    if not (course_root() / "start.py").exists():  # installed without a clone
        return tr(f'Run `pip install "graphcourse[{name}]"`.')
    return tr(f"Run `python start.py install {name}`, or `pip install -r requirements-{name}.txt`.")


def installer() -> Path | None:
    """start.py, if this Python is its .venv. Any other environment is its owner's business."""
    start = Path(os.environ.get(START_VARIABLE, ""))
    ours = start.is_file() and (start.parent / ".venv").resolve() == Path(sys.prefix).resolve()
    return start if ours else None


def require_extra(name: str) -> None:
    if not has_extra(name) and (start := installer()):
        # Passed on by hand, because in a notebook sys.stderr is the cell and not a file.
        with subprocess.Popen(
            [sys.executable, start, "install", name],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            for line in process.stdout or ():
                print(line, end="", file=sys.stderr, flush=True)
        importlib.invalidate_caches()
    if not has_extra(name):
        raise CourseError(f"This needs the libraries of the {name} extra. {how_to_install(name)}")

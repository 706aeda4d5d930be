"""Reads course.toml: the chapters and lessons, in order."""

import difflib
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORMAT = 1
CONTENTS = "Contents.ipynb"
PACKAGE = Path(__file__).resolve().parents[1]


class CourseError(Exception):
    """Wrong usage or unreadable input. The message is meant for the user."""


@dataclass(frozen=True)
class Page:
    """A chapter's own text or one of its lessons. Paths are from the course root."""

    name: str
    chapter: int
    script: str
    needs: tuple[str, ...] = ()

    @property
    def notebook(self) -> str:
        return self.script.removesuffix(".py") + ".ipynb"


@dataclass(frozen=True)
class Chapter:
    number: int
    page: Page
    lessons: tuple[Page, ...]

    @property
    def quiz(self) -> str:
        return f"quizzes/{self.page.name}.toml"


@dataclass(frozen=True)
class Course:
    root: Path
    chapters: tuple[Chapter, ...]

    @property
    def pages(self) -> list[Page]:
        return [page for chapter in self.chapters for page in (chapter.page, *chapter.lessons)]

    @property
    def learner_files(self) -> list[str]:
        """What a learner's copy holds."""
        return [CONTENTS, *(path for page in self.pages for path in (page.script, page.notebook))]

    @property
    def shipped_files(self) -> list[str]:
        """What a wheel or an sdist holds, beside the code."""
        return ["course.toml", *self.learner_files, *(chapter.quiz for chapter in self.chapters)]

    def title(self, page: Page) -> str:
        """The first heading of the page's script."""
        try:
            source = (self.root / page.script).read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            raise CourseError(f"Cannot read {page.script}: {error}") from error
        heading = re.search(r"^# # (.+)$", source, re.MULTILINE)
        return heading[1].strip() if heading else page.name

    def find(self, wanted: str) -> Page:
        """The page with this name, path or chapter number, in any letter case."""
        name = re.sub(r"\.(py|ipynb)$", "", re.split(r"[/\\]", wanted.strip())[-1].lower())
        by_name = {page.name.lower(): page for page in self.pages}
        by_number = {str(chapter.number): chapter.page for chapter in self.chapters}
        if page := by_name.get(name) or by_number.get(name.lstrip("0")):
            return page
        hint = suggest(name, [page.name for page in self.pages])
        raise CourseError(f"No lesson is called {wanted!r}.{hint} The list command shows them all.")


def suggest(wanted: str, names: list[str]) -> str:
    """A sentence naming what the user may have meant, or nothing."""
    by_lower = {name.lower(): name for name in names}
    containing = [name for name in by_lower if wanted and wanted.lower() in name]
    similar = difflib.get_close_matches(wanted.lower(), by_lower)
    best = [by_lower[name] for name in dict.fromkeys(containing + similar)][:3]
    return f" Did you mean {' or '.join(best)}?" if best else ""


def course_root() -> Path:
    """The pristine course: inside the package for a wheel, the checkout otherwise."""
    shipped = PACKAGE / "content"
    return shipped if shipped.is_dir() else PACKAGE.parents[1]


def load_course(root: Path | None = None) -> Course:
    root = root or course_root()
    path = root / "course.toml"
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise CourseError(f"Cannot read {path}: {error}") from error
    if data.get("format") != FORMAT:
        raise CourseError(f"{path} has format {data.get('format')}; this release reads {FORMAT}.")
    try:
        return Course(root, read_chapters(data))
    except KeyError as error:
        raise CourseError(f"{path} lacks the key {error}.") from error
    except (TypeError, AttributeError) as error:
        raise CourseError(f"{path} has a value of the wrong type: {error}") from error


def read_chapters(data: dict[str, Any]) -> tuple[Chapter, ...]:
    needs = data.get("needs", {})
    chapters = []
    for number, entry in enumerate(data["chapter"], start=1):
        lessons = tuple(
            Page(name, number, f"{entry['folder']}/{name}.py", tuple(needs.get(name, ())))
            for name in entry.get("lessons", ())
        )
        page = Page(entry["name"], number, f"chapters/{entry['name']}.py")
        chapters.append(Chapter(number, page, lessons))
    return tuple(chapters)

"""Reads course.toml: the chapters, lessons and exercises, in order."""

import difflib
import re
import tomllib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

FORMAT = 1
CONTENTS = "Contents.ipynb"
GUIDE = "teaching/guide.md"
GLOSSARY = "teaching/glossary.toml"
CHEAT_SHEET = "teaching/cheat-sheet.toml"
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
class Exercise:
    """`path` is the starter in the course, and the learner's work in a copy."""

    name: str
    chapter: int
    path: str

    @property
    def solution(self) -> str:
        return f"exercises/solutions/{self.name}.py"

    @property
    def check(self) -> str:
        return f"exercises/checks/{self.name}.py"

    @property
    def prose(self) -> str:
        """Names the side-car that has its task, hints and messages."""
        return f"exercises/{self.name}"


@dataclass(frozen=True)
class Chapter:
    number: int
    page: Page
    lessons: tuple[Page, ...]
    exercises: tuple[Exercise, ...] = ()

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
    def exercises(self) -> list[Exercise]:
        return [exercise for chapter in self.chapters for exercise in chapter.exercises]

    @property
    def learner_files(self) -> list[str]:
        """What a learner's copy holds."""
        pages = [path for page in self.pages for path in (page.script, page.notebook)]
        return [CONTENTS, *pages, *(exercise.path for exercise in self.exercises)]

    @property
    def shipped_files(self) -> list[str]:
        """What a wheel or an sdist holds, beside the code."""
        quizzes = [chapter.quiz for chapter in self.chapters]
        answers = [path for each in self.exercises for path in (each.solution, each.check)]
        served = any("langgraph-server" in page.needs for page in self.pages)
        pins = ["requirements-server.txt"] if served else []
        aids = [path for path in (GUIDE, GLOSSARY, CHEAT_SHEET) if (self.root / path).is_file()]
        sidecars = sorted(self.root.glob("translations/*/**/*.md"))
        aids += [path.relative_to(self.root).as_posix() for path in sidecars]
        return ["course.toml", *self.learner_files, *quizzes, *answers, *pins, *aids]

    def optional_text(self, path: str) -> str:
        """The text of a file that a course may do without, or nothing."""
        try:
            return (self.root / path).read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            return ""
        except (OSError, ValueError) as error:
            raise CourseError(f"Cannot read {path}: {error}") from error

    def title(self, page: Page) -> str:
        """The first heading of the page's script, in the reader's language."""
        from graphcourse.language import current, tr  # hatch_build.py runs this file alone
        from graphcourse.language.scripts import rewrite_lesson

        try:
            source = (self.root / page.script).read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            raise CourseError(f"Cannot read {page.script}: {error}") from error
        source = rewrite_lesson(
            source, partial(tr, source=page.script, root=self.root, language=current())
        )
        heading = re.search(r"^# # (.+)$", source, re.MULTILINE)
        return heading[1].strip() if heading else page.name

    def find(self, wanted: str) -> Page:
        """The page with this name, path or chapter number, in any letter case."""
        name = bare_name(wanted)
        by_name = {page.name.lower(): page for page in self.pages}
        by_number = {str(chapter.number): chapter.page for chapter in self.chapters}
        if page := by_name.get(name) or by_number.get(name.lstrip("0")):
            return page
        hint = suggest(name, [page.name for page in self.pages])
        raise CourseError(f"No lesson is called {wanted!r}.{hint} The list command shows them all.")

    def find_exercise(self, wanted: str) -> Exercise:
        """The exercise with this name or path, in any letter case."""
        by_name = {exercise.name.lower(): exercise for exercise in self.exercises}
        name = bare_name(wanted).replace("-", "_")
        if name in by_name:
            return by_name[name]
        raise CourseError(
            f"No exercise is called {wanted!r}.{suggest(name, list(by_name))} "
            "The progress command shows them all."
        )

    def find_chapter(self, wanted: str) -> Chapter:
        """The chapter with this number or name. The name may go without its number."""
        for chapter in self.chapters:
            name = chapter.page.name.lower()
            forms = (str(chapter.number), name.lstrip("0"), name.partition("-")[2] or name)
            if wanted.strip().lower().lstrip("0") in forms:
                return chapter
        names = [chapter.page.name for chapter in self.chapters]
        hint = "" if wanted.isdigit() else suggest(wanted, names)
        raise CourseError(
            f"There is no chapter {wanted!r}.{hint} The chapters are 1 to {len(self.chapters)}."
        )


def bare_name(path: str) -> str:
    return re.sub(r"\.(py|ipynb)$", "", re.split(r"[/\\]", path.strip())[-1].lower())


def suggest(wanted: str, names: list[str]) -> str:
    """A sentence naming what the user may have meant, or nothing."""
    from graphcourse.language import tr

    by_lower = {name.lower(): name for name in names}
    containing = [name for name in by_lower if wanted and wanted.lower() in name]
    similar = difflib.get_close_matches(wanted.lower(), by_lower)
    best = [by_lower[name] for name in dict.fromkeys(containing + similar)][:3]
    return tr(f" Did you mean {tr(' or ').join(best)}?") if best else ""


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
        exercises = tuple(
            Exercise(name, number, f"exercises/{page.name}/{name}.py")
            for name in entry.get("exercises", ())
        )
        chapters.append(Chapter(number, page, lessons, exercises))
    return tuple(chapters)

"""Every piece of English that a reader sees, by the side-car that holds its translation."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from graphcourse.clinic import entries as catalogue
from graphcourse.course import exercises, guide
from graphcourse.course.manifest import (
    CHEAT_SHEET,
    GLOSSARY,
    GUIDE,
    PACKAGE,
    Chapter,
    Course,
    Exercise,
    Page,
)
from graphcourse.course.quiz import load_quiz
from graphcourse.course.teaching import load_teaching
from graphcourse.language import ENGLISH, speaking
from graphcourse.language.lookup import MESSAGES
from graphcourse.language.scripts import Rewrite, rewrite_exercise, rewrite_lesson
from graphcourse.language.sidecars import key_of
from graphcourse.publish.cheat_sheet import load_groups
from graphcourse.publish.glossary import load_terms
from graphcourse.translating.phrases import doctor_phrases, every_phrase, has_words, spoken_phrases

# Files that are mostly messages, and so do not mark them with `tr`.
ALL_MESSAGES = {
    "doctor": ["course/doctor/*.py", "models/addresses.py", "models/envfile.py"],
    "models": ["models/failures.py", "models/settings.py"],
    "site": ["publish/site/words.py"],
}
PARTS = ("cli", "course", "practice", "clinic", "views", "publish")


@dataclass(frozen=True)
class Unit:
    where: str
    english: str

    @property
    def key(self) -> str:
        return key_of(self.english)


def all_units(course: Course) -> dict[str, list[Unit]]:
    """The keys are what `tr` takes as its source."""
    with speaking(ENGLISH):
        found = {page.script: page_units(course, page) for page in course.pages}
        found |= {chapter.quiz: quiz_units(course, chapter) for chapter in course.chapters}
        found |= {each.prose: exercise_units(course, each) for each in course.exercises}
        found |= {GUIDE: guide_units(course), GLOSSARY: glossary_units(course)}
        found |= {CHEAT_SHEET: cheat_sheet_units(course)}
        found |= {catalogue.source_of(kind): clinic_units(kind) for kind in catalogue.KINDS}
        units = {source: distinct(each, set()) for source, each in found.items()}
        seen: set[str] = set()  # the messages share one phrasebook
        units |= {f"{MESSAGES}/{part}": distinct(each, seen) for part, each in message_units()}
    return {source: each for source, each in units.items() if each}


def distinct(units: Iterable[Unit], seen: set[str]) -> list[Unit]:
    kept = []
    for unit in units:
        if unit.key not in seen and has_words(unit.english):
            seen.add(unit.key)
            kept.append(unit)
    return kept


def prose_of(script: str, rewriter: Callable[[str, Rewrite], str]) -> list[str]:
    found: list[str] = []

    def note(text: str) -> str:
        found.append(text)
        return text

    rewriter(script, note)
    return found


def page_units(course: Course, page: Page) -> Iterator[Unit]:
    script = exercises.read(course, page.script)
    for number, text in enumerate(prose_of(script, rewrite_lesson), start=1):
        yield Unit(f"{page.script}, text cell {number}", text)
    teaching = load_teaching(course, page)
    slides = (text for slide in teaching.slides for text in (slide.title, slide.note))
    for text in (teaching.expect, teaching.demo, *slides):
        yield Unit(f"{page.script}, teaching cell", text)


def quiz_units(course: Course, chapter: Chapter) -> Iterator[Unit]:
    for number, question in enumerate(load_quiz(course.root / chapter.quiz), start=1):
        texts = [question.ask, question.answer]
        for option in question.options:  # with code, an option is what that code might print
            texts += [option.why] if question.code else [option.text, option.why]
        yield from (Unit(f"{chapter.quiz}, question {number}", text) for text in texts)


def exercise_units(course: Course, exercise: Exercise) -> Iterator[Unit]:
    for which in ("starter", "solution"):
        for text in prose_of(exercises.version(course, exercise, which), rewrite_exercise):
            yield Unit(f"{exercise.solution}, the {which}", text)
    for line, text in every_phrase(exercises.read(course, exercise.check)):
        yield Unit(f"{exercise.check}, line {line}", text)


def guide_units(course: Course) -> Iterator[Unit]:
    for number, text in enumerate(guide.sections(course.optional_text(GUIDE)), start=1):
        yield Unit(f"{GUIDE}, section {number}", text)


def glossary_units(course: Course) -> Iterator[Unit]:
    for term in load_terms(course):
        yield from (Unit(f"{GLOSSARY}, {term.name}", t.strip()) for t in (term.name, term.meaning))


def cheat_sheet_units(course: Course) -> Iterator[Unit]:
    for group in load_groups(course):
        labels = (entry["label"] for entry in group["entry"])
        cells = (cell for row in group.get("table", ()) for cell in row)
        for text in (group["title"], *labels, *group.get("traps", ()), *cells):
            yield Unit(f"{CHEAT_SHEET}, {group['title']}", text)


def clinic_units(kind: str) -> Iterator[Unit]:
    yield Unit("the name of the kind", catalogue.KINDS[kind])
    for entry in (each for each in catalogue.entries() if each.kind == kind):
        path = catalogue.FOLDER / kind / f"{entry.id}.toml"
        yield from (Unit(name_of(path), text) for text in (entry.title, entry.cause, entry.advice))
    for path in sorted((catalogue.FOLDER / kind).glob("*.py")):
        yield from code_units(path, every_phrase)


def message_units() -> Iterator[tuple[str, list[Unit]]]:
    for part in PARTS:
        paths = sorted((PACKAGE / part).rglob("*.py"))
        paths = [path for path in paths if catalogue.FOLDER not in path.parents]
        units = [unit for path in paths for unit in code_units(path, spoken_phrases)]
        yield part, units + [unit for path in paths if part == "cli" for unit in help_units(path)]
    for part, patterns in ALL_MESSAGES.items():
        paths = [path for pattern in patterns for path in sorted(PACKAGE.glob(pattern))]
        finder = constants if part == "site" else doctor_phrases
        yield part, [unit for path in paths for unit in code_units(path, finder)]


def code_units(path: Path, finder: Callable[[str], list[tuple[int, str]]]) -> Iterator[Unit]:
    for line, text in finder(path.read_text(encoding="utf-8")):
        yield Unit(f"{name_of(path)}, line {line}", text)


def constants(source: str) -> list[tuple[int, str]]:
    assigned = (node for node in ast.parse(source).body if isinstance(node, ast.Assign))
    return [(node.lineno, ast.literal_eval(node.value)) for node in assigned]


def help_units(path: Path) -> Iterator[Unit]:
    """A command's docstring is its help. A command is what takes --lang."""
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.FunctionDef) and re.search(r"\blang: Lang", ast.unparse(node.args)):
            yield Unit(f"{name_of(path)}, line {node.lineno}", ast.get_docstring(node) or "")


def name_of(path: Path) -> str:
    return f"src/{path.relative_to(PACKAGE.parent).as_posix()}"

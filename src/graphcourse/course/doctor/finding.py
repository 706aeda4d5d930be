"""What a check reports."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from graphcourse.course.manifest import course_root
from graphcourse.language import tr


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "note", "problem"]
    subject: str
    message: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.subject}: {self.message} {self.fix}".strip()

    def translated(self) -> "Finding":
        return Finding(self.status, tr(self.subject), tr(self.message), tr(self.fix))


def guarded(subject: str, check: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """A check that cannot even run is one more problem, and the other checks go on."""
    try:
        yield from check()
    except Exception as error:
        yield Finding("problem", subject, describe(error), how_to_reinstall())


def describe(error: BaseException) -> str:
    return sentence(f"{type(error).__name__}: {error}")


def sentence(text: str) -> str:
    line = " ".join(text.split())
    return line if line.endswith((".", ")", "?")) else f"{line}."


def how_to_reinstall() -> str:
    if (course_root() / "start.py").exists():
        return (
            "Delete .venv and run `python start.py doctor` again, or in an environment of your "
            "own run `pip install --force-reinstall -r requirements.txt`."
        )
    return "Install the course again, with `pip install --force-reinstall`."

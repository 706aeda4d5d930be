"""Which language is in use, and how a learner's copy remembers its own."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ENGLISH = "en"
LANGUAGES = (ENGLISH, "zh")
VARIABLE = "GRAPHCOURSE_LANG"  # it also carries a command's choice to the processes that it starts
RECORD = ".graphcourse/language.json"
FORMAT = 1


def current() -> str:
    return preferred() or ENGLISH


def preferred() -> str | None:
    """The variable's language, or else that of the copy that we are in."""
    if (named := os.environ.get(VARIABLE)) in LANGUAGES:
        return named
    try:
        here = Path.cwd()
    except OSError:  # the folder was deleted
        return None
    return next(filter(None, map(remembered, (here, *here.parents))), None)


def remembered(copy: Path) -> str | None:
    try:
        language = json.loads((copy / RECORD).read_bytes())["language"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return language if language in LANGUAGES else None


def record_of(language: str) -> bytes:
    return json.dumps({"format": FORMAT, "language": language}).encode()


def choose(language: str) -> None:
    os.environ[VARIABLE] = language


@contextmanager
def speaking(language: str) -> Iterator[None]:
    before = os.environ.get(VARIABLE)
    choose(language)
    try:
        yield
    finally:
        if before is None:
            del os.environ[VARIABLE]
        else:
            choose(before)

"""Turns the folders that an instructor names into one submission for each student."""

import glob
import unicodedata
from collections import Counter
from dataclasses import dataclass
from os.path import abspath, lexists
from pathlib import Path

COPY = "my-course"


@dataclass(frozen=True)
class Submission:
    student: str  # safe to print
    folder: Path

    def find_copy(self) -> Path | None:
        """The folder that holds exercises/. Raises OSError if the submission cannot be read."""
        inside, nested = list(self.folder.iterdir()), self.folder / COPY
        # The nested copy comes first, because a whole clone also holds the starters.
        if nested in inside and nested / "exercises" in nested.iterdir():
            return nested
        return self.folder if self.folder / "exercises" in inside else None


def find_submissions(arguments: list[Path]) -> list[Submission]:
    # abspath, not resolve: a link named after a student keeps that name.
    paths = [Path(abspath(path)) for each in arguments for path in expand(each)]  # noqa: PTH100
    owners = {path.parent if path.name == COPY else path: path for path in paths}
    names = distinct_names(list(owners))
    return [Submission(printable(names[owner]), path) for owner, path in owners.items()]


def expand(argument: Path) -> list[Path]:
    """Windows' shells pass a wildcard on as it is."""
    if lexists(argument):
        return [argument]
    return sorted(map(Path, glob.glob(str(argument)))) or [argument]  # noqa: PTH207


def distinct_names(folders: list[Path]) -> dict[Path, str]:
    """Each folder's name, with as many of its parents as it takes to tell it from the others."""
    names: dict[Path, str] = {}
    for depth in range(1, max(len(folder.parts) for folder in folders) + 1):
        tails = {folder: "/".join(folder.parts[-depth:]) for folder in folders}
        counts = Counter(tails.values())
        names = {folder: tail for folder, tail in tails.items() if counts[tail] == 1} | names
    return names


def printable(text: str) -> str:
    """Spells out control characters and undecodable bytes, which a terminal would act on."""
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text
    )

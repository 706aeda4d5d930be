"""Checks the versions of Python and of the installed packages."""

import platform
import sys
import tomllib
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from graphcourse.course.doctor.finding import Finding, how_to_reinstall

if TYPE_CHECKING:
    from packaging.requirements import Requirement

OLDEST_PYTHON = (3, 11)


def check_python() -> Iterator[Finding]:
    found = f"{platform.python_version()} at {sys.executable}"
    if sys.version_info < OLDEST_PYTHON:
        fix = "Install Python {}.{} or later.".format(*OLDEST_PYTHON)
        yield Finding("problem", "Python", f"{found} is too old.", fix)
    elif sys.flags.optimize:
        message = "Asserts are turned off, so the lessons would prove nothing."
        yield Finding("problem", "Python", message, "Unset PYTHONOPTIMIZE, and leave out -O.")
    else:
        yield Finding("ok", "Python", found)


def check_packages(root: Path) -> Iterator[Finding]:
    """Missing or too old is a problem. Any other version than the tested one is worth a note."""
    if (root / "pyproject.toml").exists():
        project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8-sig"))
        declared = applicable(project["project"]["dependencies"])
    else:
        declared = applicable(metadata.requires("graphcourse") or [])
    tested = []
    if (root / "requirements.txt").exists():
        lines = (root / "requirements.txt").read_text(encoding="utf-8-sig").splitlines()
        tested = applicable([line for line in lines if line[:1].isalnum()])

    unusable, untested = unmet(declared), unmet(tested)
    if unusable:
        yield Finding("problem", "Packages", "; ".join(unusable) + ".", how_to_reinstall())
    elif untested:
        more = f"; and {len(untested) - 5} more" if len(untested) > 5 else ""
        message = f"Not the tested versions: {'; '.join(untested[:5])}{more}."
        yield Finding("note", "Packages", message, f"If a lesson fails: {how_to_reinstall()}")
    elif tested:
        yield Finding("ok", "Packages", f"All {len(tested)} are at their tested versions.")
    else:
        yield Finding("ok", "Packages", f"All {len(declared)} meet the course's minimums.")


def applicable(lines: list[str]) -> list["Requirement"]:
    """The requirements that hold on this system, without extras."""
    from packaging.requirements import Requirement

    parsed = map(Requirement, lines)
    return [each for each in parsed if not each.marker or each.marker.evaluate({"extra": ""})]


def unmet(requirements: list["Requirement"]) -> list[str]:
    found = []
    for wanted in requirements:
        try:
            version = metadata.version(wanted.name)
        except metadata.PackageNotFoundError:
            found.append(f"{wanted.name} is not installed")
        else:
            if not wanted.specifier.contains(version, prereleases=True):
                found.append(f"{wanted.name} is {version}, not {wanted.specifier}")
    return found

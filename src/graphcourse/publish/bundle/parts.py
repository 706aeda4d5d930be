"""What each install asks for: the course itself, its extras, and LangGraph's server."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

from graphcourse.course.extras import EXTRAS
from graphcourse.course.manifest import CourseError

EDITABLES = "editables~=0.3"  # hatchling asks for it only once `-e .` is being built


@dataclass(frozen=True)
class Part:
    name: str
    pins: list[Requirement]  # what is downloaded
    declared: list[Requirement]  # what pyproject.toml asks for, which the pins must cover


def read_parts(root: Path, with_extras: bool) -> list[Part]:
    def part(name: str, pins: list[str], declared: list[str]) -> Part:
        return Part(name, list(map(Requirement, pins)), list(map(Requirement, declared)))

    def pinned(suffix: str) -> list[str]:
        lines = (root / f"requirements{suffix}.txt").read_text(encoding="utf-8-sig").splitlines()
        return [line.partition(" #")[0] for line in lines if line[:1].isalnum()]

    try:
        settings = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8-sig"))
        project, base = settings["project"], [*pinned(""), EDITABLES]
        parts = [
            part("course", base, project["dependencies"] + settings["build-system"]["requires"])
        ]
        if with_extras:
            for name in EXTRAS:
                declared = project["optional-dependencies"][name]
                parts.append(part(name, base + pinned(f"-{name}"), declared))
            parts.append(part("server", pinned("-server"), settings["dependency-groups"]["server"]))
    except (OSError, ValueError, KeyError) as error:
        raise CourseError(f"Cannot read the requirements in {root}: {error}") from error
    return parts


def applying(wanted: Iterable[Requirement], environment: Mapping[str, str]) -> list[Requirement]:
    return [each for each in wanted if not each.marker or each.marker.evaluate(dict(environment))]

"""Checks a target's wheels by their own metadata, since the pins may be wrong for that target."""

from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from graphcourse.course.manifest import CourseError
from graphcourse.publish.bundle.parts import Part, applying
from graphcourse.publish.bundle.targets import Target
from graphcourse.publish.bundle.wheels import Shelf


def require_complete(part: Part, target: Target, folder: Path) -> None:
    shelf = Shelf(folder)
    wheels = [wheel for pin in part.pins if (wheel := shelf.find(pin, target))]
    conditions: list[object] = [wheel.metadata.get("requires_python") for wheel in wheels]
    for requirements in (part.pins, part.declared, *(wheel.requires for wheel in wheels)):
        conditions += [each.marker for each in requirements]
    environments = target.environments(conditions)
    found = {gap for each in environments for gap in gaps(part, target, each, shelf)}
    if found:
        listed = "".join(f"\n  {gap}" for gap in sorted(found))
        raise CourseError(f"The {part.name} wheels for {target} are incomplete:{listed}")


def gaps(part: Part, target: Target, environment: dict[str, str], shelf: Shelf) -> Iterator[str]:
    pins = {canonicalize_name(pin.name): pin for pin in applying(part.pins, environment)}
    pending = [(each, "pyproject.toml") for each in applying(part.declared, environment)]
    pending += [(pin, "the list of pins") for pin in pins.values()]
    walked = set()
    while pending:
        wanted, asker = pending.pop()
        name, need = (
            canonicalize_name(wanted.name),
            f"{asker} needs {wanted.name}{wanted.specifier}",
        )
        if not (wheel := shelf.find(pins.get(name, wanted), target)):
            yield f"{need}, and {'no wheel fits' if name in pins else 'it is not pinned'}"
            continue
        if not wanted.specifier.contains(wheel.version, prereleases=True):
            yield f"{need}, and {wheel.version} is pinned"
        pythons = SpecifierSet(wheel.metadata.get("requires_python", ""))
        if environment["python_full_version"] not in pythons:
            yield f"{name} {wheel.version} needs Python {pythons}"
        for extra in ("", *wanted.extras):
            if (name, extra) not in walked:
                walked.add((name, extra))
                needed = applying(wheel.requires, environment | {"extra": extra})
                pending += [(each, name) for each in needed]

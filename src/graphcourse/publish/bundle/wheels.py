"""Wheel files, and what they say about themselves."""

import zipfile
import zlib
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from packaging.metadata import RawMetadata, parse_email
from packaging.requirements import Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from graphcourse.course.manifest import CourseError
from graphcourse.publish.bundle.targets import Target


class Wheel:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name, self.version, _, self.tags = parse_wheel_filename(path.name)

    @cached_property
    def metadata(self) -> RawMetadata:
        try:
            with zipfile.ZipFile(self.path) as archive:
                (file,) = [
                    name
                    for name in archive.namelist()
                    if name.endswith(".dist-info/METADATA") and name.count("/") == 1
                ]
                return parse_email(archive.read(file))[0]
        except (zipfile.BadZipFile, ValueError) as error:
            raise CourseError(f"{self.path.name} is damaged: {error}") from error

    @cached_property
    def requires(self) -> list[Requirement]:
        return list(map(Requirement, self.metadata.get("requires_dist", [])))

    def is_whole(self) -> bool:
        """A stick that was pulled out too soon leaves files that are not."""
        try:
            with zipfile.ZipFile(self.path) as archive:
                return archive.testzip() is None
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error):
            return False


class Shelf:
    """The wheels that were in some folders when it was made."""

    def __init__(self, *folders: Path) -> None:
        self.by_name: defaultdict[str, list[Wheel]] = defaultdict(list)
        for path in (path for folder in folders for path in sorted(folder.glob("*.whl"))):
            with suppress(InvalidWheelFilename):
                wheel = Wheel(path)
                self.by_name[wheel.name].append(wheel)

    def find(self, wanted: Requirement, target: Target) -> Wheel | None:
        fitting = (
            wheel
            for wheel in self.by_name[canonicalize_name(wanted.name)]
            if wanted.specifier.contains(wheel.version, prereleases=True)
            and wheel.tags & target.tags
        )
        return max(fitting, key=lambda wheel: wheel.version, default=None)

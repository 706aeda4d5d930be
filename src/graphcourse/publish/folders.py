"""Writes a command's output folder, and removes only what an earlier run put there."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from graphcourse.course.manifest import CourseError

FORMAT = 1


@contextmanager
def output_folder(target: Path, kind: str, *, keep_earlier: bool = False) -> Iterator[Path]:
    """An empty folder to fill. If the block ends well, its files go into `target`.

    They replace those of the last run of this kind. A file of anyone else's is never touched.
    """
    record = target / f".graphcourse-{kind}.json"
    try:
        if target.exists() and not target.is_dir():
            raise CourseError(f"{target} is a file. --out needs a folder.")
        earlier = written_earlier(record)
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="graphcourse-") as name:
            draft = Path(name)
            yield draft
            files = {p.relative_to(draft).as_posix() for p in draft.rglob("*") if p.is_file()}
            if foreign := sorted(path for path in files - earlier if (target / path).exists()):
                raise CourseError(
                    f"{target / foreign[0]} is in the way, and this command did not write it. "
                    "Move it, or name another folder. Nothing was changed."
                )
            note(record, files | earlier)  # so that a run which is stopped can be repeated
            for path in sorted(files):
                (target / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(draft / path, target / path)
            if not keep_earlier:
                remove(target, earlier - files)
                note(record, files)
    except OSError as error:
        raise CourseError(f"Cannot write to {target}: {error}") from error


def written_earlier(record: Path) -> set[str]:
    try:
        data = json.loads(record.read_bytes())
        if data["format"] > FORMAT:
            raise CourseError(f"{record} is from a later release. Name another folder.")
        inside = record.parent.resolve()
        return {p for p in data["files"] if (inside / p).resolve().is_relative_to(inside)}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return set()


def note(record: Path, files: set[str]) -> None:
    record.write_text(json.dumps({"format": FORMAT, "files": sorted(files)}), encoding="utf-8")


def remove(target: Path, paths: set[str]) -> None:
    for path in map(Path, paths):
        (target / path).unlink(missing_ok=True)
        for folder in path.parents[:-1]:
            with suppress(OSError):  # it still holds something
                (target / folder).rmdir()

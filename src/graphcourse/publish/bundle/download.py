"""Fetches a target's pinned wheels. pip would judge markers by this computer, so it sees none."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from graphcourse.course.manifest import CourseError
from graphcourse.publish.bundle.parts import Part, applying
from graphcourse.publish.bundle.targets import SYSTEMS, Target
from graphcourse.publish.bundle.wheels import Shelf


def gather(part: Part, target: Target, folder: Path, earlier: Sequence[Path] = ()) -> None:
    """Adds what `folder` lacks, from the `earlier` folders if they have it."""
    spare, shelf = Shelf(*earlier), Shelf(folder)
    for environment in target.environments(pin.marker for pin in part.pins):
        lacking = [pin for pin in applying(part.pins, environment) if not shelf.find(pin, target)]
        wanted = []
        for pin in lacking:
            if (wheel := spare.find(pin, target)) and wheel.is_whole():
                shutil.copyfile(wheel.path, folder / wheel.path.name)
            else:
                wanted.append(f"{pin.name}{pin.specifier}")
        if wanted:
            download(wanted, target, environment["python_full_version"], folder)
        if lacking:
            shelf = Shelf(folder)


def download(wanted: list[str], target: Target, version: str, folder: Path) -> None:
    options = ["--no-deps", "--only-binary=:all:", f"--python-version={version}"]
    options += ["--implementation=cp", f"--abi=cp{target.python.replace('.', '')}"]
    options += [f"--platform={name}" for name in SYSTEMS[target.system].platforms]
    options += ["--quiet", "--no-input", "--disable-pip-version-check", f"--dest={folder}"]
    done = subprocess.run(
        [sys.executable, "-P", "-m", "pip", "download", *options, *wanted],
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        said = without_credentials(done.stdout)
        absent = re.search(r"No matching distribution found for (\S+)", said)
        what = f"pip found no wheel of {absent[1]}" if absent else "pip could not get the wheels"
        last_lines = "".join(f"\n  {line[:300]}" for line in said.strip().splitlines()[-6:])
        raise CourseError(f"{what} for {target}. No bundle was written. pip said:{last_lines}")


def without_credentials(text: str) -> str:
    return re.sub(r"\?\S+=\S+", "?****", re.sub(r"\S+:\S*@", "****@", text))

"""graphcourse init"""

from pathlib import Path
from typing import Annotated

import typer

from graphcourse.course.learner_copy import STATE, update_copy
from graphcourse.course.manifest import load_course


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the copy goes.")],
) -> None:
    """Make or update a learner's copy. Edits are never overwritten."""
    report = update_copy(load_course(), folder)
    if report.damaged_state:
        print(f"{STATE} was damaged, so every file that differs from the course counts as edited.")
    counts = {"added": len(report.added), "updated": len(report.updated)}
    changes = ", ".join(f"{n} file{'s' * (n > 1)} {verb}" for verb, n in counts.items() if n)
    print(f"Your copy is in {folder} ({changes or 'nothing to update'}).")
    for path, saved in report.saved_runs.items():
        print(f"Updated {path}, which you had run but not edited. Your run is kept as {saved}.")
    for path, beside in report.new_versions.items():
        print(f"Kept your edited {path}. The course's version has changed: see {beside}.")
    if report.new_versions:
        print("Delete your file to take the new version, or the new one to stop this message.")

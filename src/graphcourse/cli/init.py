"""graphcourse init"""

from pathlib import Path
from typing import Annotated

import typer

from graphcourse.cli.language import Lang, speak
from graphcourse.course.learner_copy import STATE, update_copy
from graphcourse.course.manifest import load_course
from graphcourse.language import tr


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the copy goes.")],
    lang: Lang = None,
) -> None:
    """Make or update a learner's copy. Edits are never overwritten."""
    speak(lang, folder)
    report = update_copy(load_course(), folder)
    if report.damaged_state:
        print(
            tr(f"{STATE} was damaged, so every file that differs from the course counts as edited.")
        )
    added, updated = len(report.added), len(report.updated)
    changes = [tr(f"{added} file{'s' * (added > 1)} added")] * bool(added)
    changes += [tr(f"{updated} file{'s' * (updated > 1)} updated")] * bool(updated)
    print(tr(f"Your copy is in {folder} ({', '.join(changes) or tr('nothing to update')})."))
    for path, saved in report.saved_runs.items():
        print(tr(f"Updated {path}, which you had run but not edited. Your run is kept as {saved}."))
    for path, beside in report.new_versions.items():
        print(tr(f"Kept your edited {path}. The course's version has changed: see {beside}."))
    if report.new_versions:
        print(tr("Delete your file to take the new version, or the new one to stop this message."))

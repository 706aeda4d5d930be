"""graphcourse site"""

from pathlib import Path
from typing import Annotated

import typer

from graphcourse.cli.language import Lang, speak
from graphcourse.course.manifest import load_course
from graphcourse.language import tr


def site(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write the site to.")],
    lang: Lang = None,
) -> None:
    """For instructors: write the course as a static site that also works with no network."""
    from graphcourse.publish.folders import output_folder
    from graphcourse.publish.site import write_site

    speak(lang)
    course = load_course()
    with output_folder(out, "site") as draft:
        write_site(course, draft)
    print(tr(f"Wrote the site. Open {out / 'index.html'}"))

"""graphcourse site"""

from pathlib import Path
from typing import Annotated

import typer

from graphcourse.course.manifest import load_course


def site(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write the site to.")],
) -> None:
    """For instructors: write the course as a static site that also works with no network."""
    from graphcourse.publish.folders import output_folder
    from graphcourse.publish.site import write_site

    course = load_course()
    with output_folder(out, "site") as draft:
        write_site(course, draft)
    print(f"Wrote the site. Open {out / 'index.html'}")

"""graphcourse bundle"""

from pathlib import Path
from typing import Annotated

import typer

from graphcourse.cli.language import Lang, speak
from graphcourse.course.manifest import load_course
from graphcourse.language import tr

SYSTEM_HELP = (
    "windows, macos (Apple silicon), macos-intel, linux or linux-arm. "
    "Can be repeated. The default is this computer's."
)
PYTHON_HELP = "3.11 to 3.14. Can be repeated. The default is this Python's."
EXTRAS_HELP = "Also bring the libraries for chapter 12 and for making the site."


def bundle(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the bundle goes.")],
    system: Annotated[list[str] | None, typer.Option(metavar="NAME", help=SYSTEM_HELP)] = None,
    python: Annotated[list[str] | None, typer.Option(metavar="X.Y", help=PYTHON_HELP)] = None,
    with_extras: Annotated[bool, typer.Option("--with-extras", help=EXTRAS_HELP)] = False,
    lang: Lang = None,
) -> None:
    """Make one folder, for a USB stick, that installs with no network."""
    from graphcourse.publish.bundle.targets import choose_targets
    from graphcourse.publish.bundle.writing import write_bundle

    speak(lang)
    targets = choose_targets(system or [], python or [])
    size = write_bundle(load_course(), out, targets, with_extras=with_extras)
    print(tr(f"The bundle is in {out} ({size / 1e6:.0f} MB), for {', '.join(map(str, targets))}."))

"""graphcourse slides"""

from pathlib import Path
from typing import Annotated

import typer

from graphcourse.cli.language import Lang, speak
from graphcourse.course.manifest import load_course
from graphcourse.language import tr


def slides(
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where the decks go.")],
    chapter: Annotated[
        str | None, typer.Argument(metavar="[CHAPTER]", help="A number or name. Default: all.")
    ] = None,
    lang: Lang = None,
) -> None:
    """For instructors: make a deck for each chapter, as one HTML file that needs no network."""
    from graphcourse.publish.folders import output_folder
    from graphcourse.publish.slides import write_decks

    speak(lang)
    course = load_course()
    chapters = course.chapters if chapter is None else (course.find_chapter(chapter),)
    with output_folder(out, "slides", keep_earlier=chapter is not None) as draft:
        write_decks(course, chapters, draft)
    first = "index" if len(chapters) > 1 else chapters[0].page.name
    print(tr(f"Open {out / first}.html in a browser."))

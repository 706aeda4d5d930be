"""One HTML file for each chapter, with everything that it needs inside."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from graphcourse.course.manifest import Chapter, Course
from graphcourse.language import current, tr
from graphcourse.publish import prose
from graphcourse.publish.slides.storyboard import storyboard

FOLDER = Path(__file__).parent


def write_decks(course: Course, chapters: Sequence[Chapter], folder: Path) -> None:
    """Several chapters also get an index.html."""
    templates = Environment(
        loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["markdown"] = lambda text: Markup(prose.render(text))
    templates.filters["inline"] = lambda text: Markup(prose.render_inline(text))
    templates.globals["asset"] = lambda name: Markup((FOLDER / name).read_text(encoding="utf-8"))
    templates.globals |= {
        "language": current(),
        "predict": tr("Predict"),
        "index_title": tr("Slides"),
        "keys": tr(
            "Space: next · S: speaker notes · F: full screen · Esc: overview · P: print view"
        ),
    }
    titles = {chapter: course.title(chapter.page) for chapter in chapters}
    pages = {
        f"{chapter.page.name}.html": templates.get_template("deck.html").render(
            title=f"{chapter.number}. {title}", slides=storyboard(course, chapter)
        )
        for chapter, title in titles.items()
    }
    if len(chapters) > 1:
        pages["index.html"] = templates.get_template("index.html").render(titles=titles)
    folder.mkdir(parents=True, exist_ok=True)
    for name, html in pages.items():
        (folder / name).write_text(html, encoding="utf-8", newline="\n")

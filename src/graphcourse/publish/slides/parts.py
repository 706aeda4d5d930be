"""What a slide is made of."""

import base64
import io
from dataclasses import dataclass, field
from math import ceil

from markupsafe import Markup
from PIL import Image
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from rich.cells import cell_len

from graphcourse.publish.excerpts import excerpt

CODE_COLUMNS, MOST_COLUMNS = 80, 88  # at 24 and 22 pixels
MOST_LINES = 14
LINE_HEIGHT = 34  # pixels


@dataclass(frozen=True)
class Block:
    html: str
    lines: int  # about how much of the slide's height it takes


@dataclass
class Slide:
    """`title` and `notes` are Markdown. `kind` names its style in deck.css."""

    kind: str
    title: str
    blocks: list[Block] = field(default_factory=list)
    notes: str = ""
    label: str = ""  # the small line at the top


def code_block(code: str) -> Block:
    coloured = highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)).rstrip("\n")
    return Block(f'<pre class="code">{coloured}</pre>', height(code, MOST_COLUMNS))


def excerpt_block(cells: list[str], picks: list[str] | None) -> Block | None:
    """The code is a little smaller only where that saves breaking a line."""
    layouts = [excerpt(cells, picks, width) for width in (CODE_COLUMNS, MOST_COLUMNS)]
    code = min(layouts, key=lambda layout: height(layout, MOST_COLUMNS))
    return code_block(code) if code else None


def output_block(text: str) -> Block:
    html = Markup('<pre class="output">{}</pre>').format(text)
    return Block(html, height(text, MOST_COLUMNS))


def picture_block(png: str, width: int, description: str) -> Block:
    """Its pixels are twice its width, so it stays sharp at up to that size."""
    html = Markup(
        '<figure><img alt="{}" style="max-width:{}px" src="data:image/png;base64,{}"></figure>'
    )
    across, down = Image.open(io.BytesIO(base64.b64decode(png))).size
    shown = min(width * 2, 1200)
    lines = max(6, min(MOST_LINES, ceil(down / across * shown / LINE_HEIGHT)))
    return Block(html.format(description, round(width * 2.2), "".join(png.split())), lines)


def height(text: str, width: int) -> int:
    return sum(max(1, ceil(cell_len(line) / width)) for line in text.split("\n"))

"""Shows a code cell with what it printed and drew."""

import ast
import base64
import re
from html import escape

from nbformat import NotebookNode

from graphcourse.language import tr
from graphcourse.publish.site import words
from graphcourse.publish.site.markup import Markup, code_block

COLOURS = re.compile(r"\x1b\[[0-9;]*m")
EMBEDDED_PICTURE = re.compile(r'(<img\b[^>]*) src="data:image/png;base64,([^"]+)"([^>]*>)')


def cell_html(cell: NotebookNode, markup: Markup, *, fold: bool) -> str:
    html = "\n".join(output_html(output, markup) for output in cell.outputs)
    if not html:
        return code_block(cell.source, "python")
    if not fold:
        shown = f'<div class="output" data-label="{escape(tr(words.OUTPUT))}">\n{html}</div>\n'
        return code_block(cell.source, "python") + shown
    code, asserts = split_closing_asserts(cell.source)  # they state the answer too
    html += asserts and code_block(asserts, "python")
    summary = f"<summary>{escape(tr(words.SHOW_OUTPUT))}</summary>"
    return f'{code_block(code, "python")}<details class="output">{summary}\n{html}</details>\n'


def split_closing_asserts(source: str) -> tuple[str, str]:
    try:
        others = [node for node in ast.parse(source).body if not isinstance(node, ast.Assert)]
    except SyntaxError:  # such as an IPython command
        others = []
    lines = source.split("\n")
    end = others[-1].end_lineno if others else len(lines)
    return "\n".join(lines[:end]), "\n".join(lines[end:]).strip()


def output_html(output: NotebookNode, markup: Markup) -> str:
    def picture(before: str, encoded: str, after: str) -> str:
        url = markup.save_picture(base64.b64decode(encoded))
        # A wide picture is small on a phone, so a tap opens it alone.
        return f'<a class="picture" href="{url}">{before} src="{url}"{after}</a>'

    if output.output_type == "stream":
        return printed(output.text)
    if output.output_type == "error":
        return printed(f"{output.ename}: {output.evalue}")
    text = output.data.get("text/plain", "")
    if html := output.data.get("text/html"):
        return EMBEDDED_PICTURE.sub(lambda found: picture(*found.groups()), html)
    if png := output.data.get("image/png"):
        width = output.metadata.get("image/png", {}).get("width")
        return picture(f'<img alt="{escape(text)}"', png, f' width="{width}">' if width else ">")
    return printed(text)


def printed(text: str) -> str:
    return f"<pre><samp>{escape(COLOURS.sub('', text).rstrip())}</samp></pre>"

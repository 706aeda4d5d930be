"""HTML tables for a notebook.

Styles are inline and colours translucent: JupyterLab strips a <style> from an untrusted notebook,
and the page behind may be light or dark.
"""

from html import escape

_CELL = "text-align:left;vertical-align:top;padding:4px 10px;border-top:1px solid #8b929c"


def foldable(title: str, rows: list[str]) -> str:
    body = "\n".join(f'<tr style="background-color:transparent">{row}</tr>' for row in rows)
    table = f'<table style="margin:4px 0;table-layout:auto">\n{body}\n</table>'
    return f"<details open><summary>{escape(title)}</summary>{table}</details>"


def cell(html: str, rows: int = 1, tag: str = "td") -> str:
    return f'<{tag} rowspan="{rows}" style="{_CELL}">{html}</{tag}>'


def code(text: str, tint: str = "transparent") -> str:
    style = f"background-color:{tint};color:inherit;padding:0;white-space:pre-wrap"
    return f'<code style="{style}">{escape(text, quote=False)}</code>'

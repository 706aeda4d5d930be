"""Sends a view to where the reader is: a notebook, a terminal or a file."""

import base64
import itertools
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

PICTURES_VARIABLE = "GRAPHCOURSE_PICTURES"
SaveTo = str | os.PathLike[str] | None
_KEY = re.compile(r"\b(sk|gck)-[\w-]{8,}")  # a provider's, or the gateway's
_picture_numbers = itertools.count(1)


@dataclass(frozen=True)
class Picture:
    png: bytes
    width: int  # on the page; the PNG has more pixels, for sharp screens
    scene: dict[str, Any] = field(default_factory=dict)  # of a graph: where everything is

    @property
    def base64(self) -> str:
        return base64.b64encode(self.png).decode()

    def as_html(self, description: str) -> str:
        return (
            f'<img alt="{escape(description)}" width="{self.width}" style="max-width:100%" '
            f'src="data:image/png;base64,{self.base64}">'
        )


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def mask_keys(text: str) -> str:
    return _KEY.sub(r"\1-***", text)


def as_shown(text: str) -> str:
    """What the console will print, which is wider if it has to spell characters out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str) -> None:
    """Print, even on a console whose encoding lacks some of the characters."""
    print(as_shown(text))


def present(
    text: str,
    paint: Callable[[], Picture] | None,
    *,
    html: Callable[[Picture | None], str] | None = None,
    metadata: Callable[[Picture], dict[str, str]] | None = None,
    save: SaveTo = None,
) -> None:
    """Show the picture (or the page built round it) in a notebook, and the text elsewhere."""
    if save is not None and Path(save).suffix.lower() != ".png":
        raise ValueError(f"Pictures are saved as PNG, so the name must end in .png: {save}")
    if save is None and (folder := os.environ.get(PICTURES_VARIABLE)):
        save = Path(folder, f"{Path(sys.argv[0]).stem}-{next(_picture_numbers):02}.png")
    picture = paint() if paint and (save or in_notebook()) else None
    if picture and save:
        Path(save).parent.mkdir(parents=True, exist_ok=True)
        Path(save).write_bytes(picture.png)
    if in_notebook() and html:
        noted = metadata(picture) if metadata and picture else {}
        _display({"text/plain": text, "text/html": html(picture)}, noted)
    elif in_notebook() and picture:
        size = {"image/png": {"width": picture.width}}
        _display({"text/plain": text, "image/png": picture.base64}, size)
    else:
        say(text + "\n")


def _display(data: dict[str, str], metadata: dict[str, Any]) -> None:
    sys.modules["IPython"].get_ipython().display_pub.publish(data, metadata)

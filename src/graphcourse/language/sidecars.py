"""A side-car is Markdown: each translation follows a comment with the key of its English."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

TODO = "TODO"  # begins an entry that is waiting for its translation
SAME = "="  # the whole of an entry whose English needs none
HOLE = re.compile(r"\{(\d+)\}")  # where a message has a value
HEADER = re.compile(r"^<!-- ([0-9a-f]{8})(?: ~ (\".*\")| .*?)? -->$", re.MULTILINE)
PREVIEW = 60


@dataclass(frozen=True)
class Entry:
    key: str
    text: str
    template: str = ""  # a message's English, which is needed to recognise it once it is filled in

    @property
    def is_done(self) -> bool:
        return bool(self.text) and not self.text.startswith(TODO)


def key_of(english: str) -> str:
    """Wrapping a text anew does not change its key."""
    words = " ".join(english.split())
    return hashlib.sha256(words.encode(errors="backslashreplace")).hexdigest()[:8]


def sidecar_path(root: Path, language: str, source: str) -> Path:
    return (root / "translations" / language / source).with_suffix(".md")


def read_sidecar(path: Path) -> list[Entry]:
    try:
        lines = path.read_text(encoding="utf-8-sig").replace("\xa0", " ").split("\n")
    except FileNotFoundError:
        return []
    parts = HEADER.split("\n".join(map(str.rstrip, lines)))
    return [
        Entry(key, text.strip(), json.loads(template) if template else "")
        for key, template, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    ]


def header(english: str) -> str:
    if HOLE.search(english):
        about = "~ " + json.dumps(english, ensure_ascii=False).replace("-->", "--\\u003e")
    else:
        about = "| " + preview(english).replace("-->", "->")
    return f"<!-- {key_of(english)} {about} -->"


def preview(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= PREVIEW else words[:PREVIEW].rstrip() + "..."

"""Reads the catalogue."""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from textwrap import dedent
from typing import Literal

from graphcourse.language import tr

FOLDER = Path(__file__).resolve().with_name("catalogue")
KINDS = {
    "state": "State, schemas and reducers",
    "routing": "Routing and joins",
    "commands": "Send and Command",
    "policies": "Cache, retry and timeouts",
    "injection": "Context, store and ToolRuntime",
    "agents": "Tools, agents and middleware",
    "asynchrony": "Sync against async",
    "checkpoints": "Checkpointers and their lifetime",
    "interrupts": "Interrupts and resuming",
    "streaming": "Streaming and serving",
    "removed": "Removed APIs and installation",
    "providers": "Provider and proxy errors",
}
_MARK = re.compile(r"[-+](?: |$)")


@dataclass(frozen=True)
class Sign:
    """Regular expressions, all of which must fit one exception. Case is ignored."""

    message: str = ""  # its type and message, on one line
    at: str = ""  # the frame that raised it: "path in function: source"
    within: str = ""  # any of its frames, or its notes
    unless: str = ""  # must not fit the message
    graph_only: bool = False  # other programs raise it too, so a traceback must show a graph
    rank: int = 5  # the highest wins


@dataclass(frozen=True)
class Entry:
    id: str
    kind: str
    title: str
    cause: str
    advice: str
    lesson: str
    program: str  # lines that begin with "- " are only in the broken one, "+ " in the fixed one
    signs: tuple[Sign, ...] = ()
    pasted: tuple[str, ...] = ()  # other and older wordings, which must lead here
    unrelated: tuple[str, ...] = ()  # look-alikes, which must not

    def translated(self) -> "Entry":
        say = partial(tr, source=source_of(self.kind))
        return replace(self, title=say(self.title), cause=say(self.cause), advice=say(self.advice))

    @property
    def has_rule(self) -> bool:
        return (FOLDER / self.kind / f"{self.id}.py").exists()

    def source(self, version: Literal["broken", "fixed"]) -> str:
        own = "-" if version == "broken" else "+"
        lines = self.program.splitlines()
        kept = (line for line in lines if not _MARK.match(line) or line[0] == own)
        return "".join(f"{line[2:] if _MARK.match(line) else line}\n" for line in kept)

    @property
    def diff(self) -> str:
        lines = self.program.splitlines()
        return "\n".join((line if _MARK.match(line) else f"  {line}").rstrip() for line in lines)

    @property
    def fix(self) -> str:
        """The advice, and the lines that turn the broken program into the fixed one."""
        changed = [line for line in self.program.splitlines() if _MARK.match(line)]
        code = dedent("\n".join(line[2:] for line in changed)).split("\n")
        shown = (f"{line[0]} {text}".rstrip() for line, text in zip(changed, code, strict=True))
        return "\n".join([self.advice, "", *shown])


def source_of(kind: str) -> str:
    """Names the side-car that has this kind's entries, and what their rules say."""
    return f"clinic/{kind}"


@cache
def entry(kind: str, name: str) -> Entry:
    fields = tomllib.loads((FOLDER / kind / f"{name}.toml").read_text(encoding="utf-8"))
    fields |= {key: " ".join(fields[key].split()) for key in ("title", "cause", "advice")}
    fields |= {key: tuple(fields.get(key, ())) for key in ("pasted", "unrelated")}
    signs = tuple(Sign(**sign) for sign in fields.pop("sign", ()))
    return Entry(id=name, kind=kind, signs=signs, **fields)


def names(suffix: str = ".toml") -> list[tuple[str, str]]:
    """The kind and id of each entry, or with ".py", of each that has a rule."""
    found = (
        (kind, path.stem) for kind in KINDS for path in sorted((FOLDER / kind).glob(f"*{suffix}"))
    )
    return [(kind, name) for kind, name in found if not name.startswith("_")]


def entries() -> list[Entry]:
    return [entry(kind, name) for kind, name in names()]

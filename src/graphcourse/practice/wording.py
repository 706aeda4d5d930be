"""The shape that every failure of an exercise has."""

from textwrap import indent

from rich.cells import cell_len

from graphcourse.language import tr

LONGEST_LINE = 200


def contrast(expected: str, happened: str, about: str = "") -> str:
    lines = [about, labelled(tr("Expected:"), expected), labelled(tr("Happened:"), happened)]
    return "\n".join(filter(None, lines))


def labelled(label: str, text: str) -> str:
    return f"{label} {indent(text, ' ' * (cell_len(label) + 1)).lstrip()}"


def place(name: str, source: str, number: int) -> str:
    line = "".join(source.split("\n")[number - 1 : number]).strip()
    return tr(f"{name}, line {number}: ") + line[:LONGEST_LINE]

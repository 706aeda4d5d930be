"""Picks statements out of a lesson's code, and lays them out for a narrow space."""

import ast
from collections.abc import Sequence
from textwrap import dedent

import black

from graphcourse.course.manifest import CourseError

Statement = ast.stmt


def excerpt(cells: Sequence[str], picks: Sequence[str] | None, width: int) -> str:
    """Statements of the last cell, or failing that of the nearest cell before it.

    A pick is a piece of a statement's text, or of the heading of a def, class, if, for or with.
    With None for picks, this is the last cell without its imports and asserts.
    """
    if picks is None:
        plumbing = (ast.Import, ast.ImportFrom, ast.Assert)
        kept = (node for node in ast.parse(cells[-1]).body if not isinstance(node, plumbing))
        places = [(len(cells) - 1, node) for node in kept]
    else:
        places = [find(cells, pick) for pick in picks]
    lines: list[str] = []
    for before, (index, node) in zip([None, *places], places, strict=False):
        if before and not follows(before, (index, node)):
            lines.append("")
        lines.append(source_of(cells[index], node))
    return narrow("\n".join(lines), width)


def find(cells: Sequence[str], pick: str) -> tuple[int, Statement]:
    for index in reversed(range(len(cells))):
        lines = cells[index].split("\n")
        found = [
            node
            for node in ast.walk(ast.parse(cells[index]))
            if isinstance(node, ast.stmt) and pick in "\n".join(own_lines(lines, node))
        ]
        if found:
            return index, min(found, key=first_line)
    raise CourseError(f"no statement of this cell or an earlier one contains {pick!r}")


def own_lines(lines: list[str], node: Statement) -> list[str]:
    """Without the body, whose statements answer for themselves."""
    body = getattr(node, "body", None)
    last = max(first_line(body[0]) - 1, node.lineno) if body else node.end_lineno
    return lines[first_line(node) - 1 : last]


def first_line(node: Statement) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])


def follows(before: tuple[int, Statement], after: tuple[int, Statement]) -> bool:
    """Two one-line picks read as a sequence. Anything with a body gets room round it."""
    if before[0] == after[0] and first_line(after[1]) == (before[1].end_lineno or 0) + 1:
        return True
    return not any(hasattr(node, "body") for _, node in (before, after))


def source_of(cell: str, node: Statement) -> str:
    return dedent("\n".join(cell.split("\n")[first_line(node) - 1 : node.end_lineno]))


def narrow(code: str, width: int) -> str:
    mode = black.Mode(line_length=width, string_normalization=False, magic_trailing_comma=False)
    return black.format_str(code, mode=mode).replace("\n\n\n", "\n\n").strip("\n")

"""The prose inside Python files: a lesson's text cells, and an exercise's task and comments."""

import re
from collections.abc import Callable

from graphcourse.language.wrapping import fill

Rewrite = Callable[[str], str]
WIDTH = 96
TEXT_CELL = re.compile(r"^(# %% \[markdown\].*\n)((?:#(?! %%).*(?:\n|\Z))+)", re.MULTILINE)
TASK = re.compile(r'\A"""(.*?)\s*"""', re.DOTALL)
COMMENT = re.compile(r"^( *)#.*\n(?:\1#.*\n)*", re.MULTILINE)
BESIDE_CODE = re.compile(r"(?<=\S  # ).+")


def rewrite_lesson(script: str, rewrite: Rewrite) -> str:
    return TEXT_CELL.sub(lambda cell: cell[1] + rewritten(cell[2], "", rewrite), script)


def rewrite_exercise(script: str, rewrite: Rewrite) -> str:
    task = TASK.match(script)
    code = script[task.end() :] if task else script
    top = ""
    if task:
        text = rewrite(task[1])
        top = task[0] if text == task[1] else f'"""{wrapped(text, WIDTH)}\n"""'
    code = BESIDE_CODE.sub(lambda comment: rewrite(comment[0]), code)
    return top + COMMENT.sub(lambda block: rewritten(block[0], block[1], rewrite, wrap=True), code)


def rewritten(comment: str, margin: str, rewrite: Rewrite, wrap: bool = False) -> str:
    english = re.sub(r"^ *# ?", "", comment, flags=re.MULTILINE).strip()
    if (text := rewrite(english)) == english:
        return comment
    lines = (wrapped(text, WIDTH - len(margin)) if wrap else text).split("\n")
    return "".join(f"{margin}# {line}".rstrip() + "\n" for line in lines)


def wrapped(text: str, width: int) -> str:
    """A translation has a paragraph on a line. An item of a list hangs from its mark."""
    lines = []
    for line in text.split("\n"):
        lead = line[: len(line) - len(re.sub(r"^ *(- |\d+\. )?", "", line))]
        lines.append(fill(line[len(lead) :], width, lead, " " * len(lead)))
    return "\n".join(lines)

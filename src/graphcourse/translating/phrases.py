"""Finds the messages in Python source. An f-string becomes a template with {1}, {2} and so on."""

import ast
import re
from collections.abc import Iterator

Phrase = tuple[int, str]  # its line, and its English
SPEAKERS = {"tr", "CourseError"}
NOT_SHOWN = {"LESSON", "STARTER_FAILS", "WRONG", "ALSO_RIGHT"}  # a check's notes for the tests
NOT_SHOWN |= {"DRAW"}  # a program that the doctor runs
TAKE_DATA = {"Call", "chat_model", "run", "invoke", "ainvoke", "HumanMessage", "AIMessage"}
TAKE_DATA |= {"compile", "search", "match", "fullmatch", "findall", "sub", "split", "partition"}
TAKE_DATA |= {"startswith", "endswith", "removeprefix", "removesuffix", "replace"}


def every_phrase(source: str) -> list[Phrase]:
    """All that reads like words, in a file that is mostly messages."""
    found = strings(ast.parse(source))
    return [(line, text) for line, text in found if " " in text and has_words(text)]


def doctor_phrases(source: str) -> list[Phrase]:
    """The subject of a finding may be a single word."""
    found = strings(ast.parse(source))
    return every_phrase(source) + [each for each in found if re.fullmatch("[A-Z][a-z]+", each[1])]


def spoken_phrases(source: str) -> list[Phrase]:
    """What is given to `tr` or CourseError, directly or by name, and the help of commands."""
    tree = ast.parse(source)
    assigned = [node for node in ast.walk(tree) if isinstance(node, ast.Assign)]
    said: list[ast.AST] = []
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        said += [keyword.value for keyword in call.keywords if keyword.arg == "help"]
        if name_of(call) in SPEAKERS and len(call.args) == 1:
            said.append(call.args[0])
    names = {node.id for part in said for node in ast.walk(part) if isinstance(node, ast.Name)}
    said += [n.value for n in assigned if ast.unparse(n.targets[0]) in names and is_text(n.value)]
    return sorted(phrase for node in said for phrase in strings(node) if has_words(phrase[1]))


def is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant | ast.JoinedStr | ast.IfExp)


def has_words(text: str) -> bool:
    return bool(re.search("[A-Za-z]{2}", re.sub(r"`[^`]*`", "", text)))


def name_of(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def strings(node: ast.AST) -> Iterator[Phrase]:
    if is_data(node):
        return
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.lineno, node.value.strip()
    elif isinstance(node, ast.JoinedStr):
        holes = [part for part in node.values if isinstance(part, ast.FormattedValue)]
        pieces = (
            f"{{{holes.index(part) + 1}}}" if part in holes else ast.literal_eval(part)
            for part in node.values
        )
        yield node.lineno, "".join(pieces).strip()
        children = [hole.value for hole in holes]
    elif isinstance(node, ast.Subscript):
        children = [node.value]
    elif isinstance(node, ast.Call) and name_of(node) == "expect":
        children = list(node.args[2:])  # the first two are values
    for child in children:
        yield from strings(child)


def is_data(node: ast.AST) -> bool:
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0]) in NOT_SHOWN
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)  # a docstring
    if isinstance(node, ast.Call):
        return name_of(node) in TAKE_DATA
    return isinstance(node, ast.Compare)

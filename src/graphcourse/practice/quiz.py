"""Asks review questions in a terminal, in plain text."""

import io
import shutil
import sys
import textwrap
import unicodedata

from graphcourse.course.quiz import Question, verdict
from graphcourse.language import tr
from graphcourse.language.wrapping import fill

WIDEST = 100


def run_quiz(title: str, questions: list[Question]) -> None:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")  # a stray byte is one more wrong reply
    marks: dict[int, bool] = {}
    try:
        show(tr(f"{title}: review questions. Ctrl-C stops."))
        for number, question in enumerate(questions, start=1):
            print(tr(f"\n== Question {number} of {len(questions)}\n"))
            show(question.ask)
            if question.code:
                print("\n" + textwrap.indent(question.code, "    "))
            print()
            if question.options:
                marks[number] = ask_choice(question)
            else:
                read(tr("Think of your answer, then press Enter: "))
                print(tr("\nA model answer:\n"))
                show(question.answer)
    except (EOFError, KeyboardInterrupt):
        print(tr("\nStopped before the end."))
    print()
    show(score(marks))


def ask_choice(question: Question) -> bool:
    options = {option.letter: option for option in question.options}
    for letter, option in options.items():
        if question.code:  # printed output, where every space counts
            print(f"  {letter}. " + option.text.replace("\n", "\n     "))
        else:
            show(option.text, f"  {letter}. ")
    letters = tr(f"A to {question.options[-1].letter}")
    while not (chosen := options.get(as_letter(read(tr(f"\nYour answer ({letters}): "))))):
        print(tr(f"Type one letter from {letters}."))
    print()
    for option in sorted(question.options, key=lambda o: (o is not chosen, not o.right)):
        name = tr(f"Your answer, {option.letter},") if option is chosen else option.letter
        show(f"{verdict(option, name)} {option.why}", "- ")
    return chosen.right


def as_letter(reply: str) -> str:
    # A Chinese keyboard may send full-width letters, and PowerShell a byte order mark.
    return unicodedata.normalize("NFKC", reply).strip("\ufeff \t\r.()").upper()


def read(prompt: str) -> str:
    if sys.stdin is None:
        raise EOFError
    reply = input(prompt)
    if not sys.stdin.isatty():
        print()  # a terminal would have echoed Enter
    return reply


def score(marks: dict[int, bool]) -> str:
    if not marks:
        return tr("No score: you answered no question that has options.")
    missed = ", ".join(str(number) for number, right in marks.items() if not right)
    again = tr(f" Questions to look at again: {missed}.") if missed else ""
    return tr(f"Score: {sum(marks.values())} of {len(marks)}.") + again


def show(text: str, label: str = "") -> None:
    """Wraps prose to the terminal, hanging from the label."""
    width = min(shutil.get_terminal_size().columns - 1, WIDEST) or WIDEST
    hanging = " " * len(label)
    for line in text.splitlines():
        print(fill(line, width, label, hanging, break_long_words=False, break_on_hyphens=False))
        label = hanging

"""A chapter's review questions as slides. Those too long for a room stay in the notebook."""

from collections.abc import Iterator

from markupsafe import Markup

from graphcourse.course.quiz import Question
from graphcourse.publish import prose
from graphcourse.publish.slides.parts import Block, Slide, excerpt_block, height

MOST_WITH_CODE, MOST_WITH_OPTIONS, MOST_OPEN = 1, 2, 1
MOST_LINES = 9  # of 70 columns
MOST_CODE_LINES = 12


def review_slides(questions: list[Question]) -> Iterator[Slide]:
    printing = [q for q in questions if q.code and q.options and code_fits(q)]
    short = [q for q in questions if not q.code and size(q) <= MOST_LINES]
    for question in printing[:MOST_WITH_CODE] + [q for q in short if q.options][:MOST_WITH_OPTIONS]:
        right = next(option for option in question.options if option.right)
        notes = "\n".join(f"- **{option.letter}.** {option.why}" for option in question.options)
        asked = [*code_of(question), options(question, answered=False)]
        yield Slide("question", question.ask, asked, notes)
        why = Block(prose.render(right.why), 3)
        yield Slide("question", question.ask, [options(question, answered=True), why], notes)
    for question in [q for q in short if q.answer][:MOST_OPEN]:
        yield Slide("question open", question.ask, notes=question.answer)


def size(question: Question) -> int:
    texts = [question.ask, *(option.text for option in question.options)]
    return sum(height(" ".join(text.split()), 70) for text in texts)


def code_of(question: Question) -> list[Block]:
    return list(filter(None, [excerpt_block([question.code], None)]))


def code_fits(question: Question) -> bool:
    """Its options stand side by side under it."""
    row = "".join(f"{option.text:>{len(option.text) + 8}}" for option in question.options)
    lines = sum(block.lines for block in code_of(question)) + height(question.ask, 70)
    return "\n" not in row and lines + 2 * (height(row, 80) - 1) <= MOST_CODE_LINES + 1


def options(question: Question, answered: bool) -> Block:
    shown = [option for option in question.options if option.right or not answered]
    item = Markup('<p class="option{}"><b>{}</b><span>{}</span></p>')
    items = (
        item.format(
            " right" * answered,
            option.letter,
            option.text if question.code else Markup(prose.render_inline(option.text)),
        )
        for option in shown
    )
    style = "printed" if question.code else "worded"
    return Block(f'<div class="{style}">{"".join(items)}</div>', len(shown))

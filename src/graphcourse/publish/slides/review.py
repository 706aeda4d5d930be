"""A chapter's review questions as slides. Those too long for a room stay in the notebook."""

from collections.abc import Iterator

from markupsafe import Markup

from graphcourse.course.quiz import Question
from graphcourse.publish import prose
from graphcourse.publish.slides.parts import Block, Slide, height

MOST_WITH_OPTIONS, MOST_OPEN = 2, 1
MOST_LINES = 9  # of 70 columns


def review_slides(questions: list[Question]) -> Iterator[Slide]:
    short = [q for q in questions if not q.code and size(q) <= MOST_LINES]
    for question in [q for q in short if q.options][:MOST_WITH_OPTIONS]:
        right = next(option for option in question.options if option.right)
        notes = "\n".join(f"- **{option.letter}.** {option.why}" for option in question.options)
        yield Slide("question", question.ask, [options(question, answered=False)], notes)
        why = Block(prose.render(right.why), 3)
        yield Slide("question", question.ask, [options(question, answered=True), why], notes)
    for question in [q for q in short if q.answer][:MOST_OPEN]:
        yield Slide("question open", question.ask, notes=question.answer)


def size(question: Question) -> int:
    texts = [question.ask, *(option.text for option in question.options)]
    return sum(height(" ".join(text.split()), 70) for text in texts)


def options(question: Question, answered: bool) -> Block:
    shown = [option for option in question.options if option.right or not answered]
    item = Markup('<p class="option{}"><b>{}</b><span>{}</span></p>')
    items = (
        item.format(" right" * answered, option.letter, Markup(prose.render_inline(option.text)))
        for option in shown
    )
    return Block(f"<div>{''.join(items)}</div>", len(shown))

"""graphcourse quiz"""

from typing import Annotated

import typer

from graphcourse.course.manifest import load_course


def quiz(
    name: Annotated[str, typer.Argument(metavar="CHAPTER", help="A chapter's number or name.")],
) -> None:
    """Answer a chapter's review questions."""
    from graphcourse.course.quiz import load_quiz
    from graphcourse.practice.quiz import run_quiz

    course = load_course()
    chapter = course.find_chapter(name)
    run_quiz(course.title(chapter.page), load_quiz(course.root / chapter.quiz))

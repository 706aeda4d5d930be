"""graphcourse quiz"""

from typing import Annotated

import typer

from graphcourse.cli.language import Lang, speak
from graphcourse.course.manifest import load_course


def quiz(
    name: Annotated[str, typer.Argument(metavar="CHAPTER", help="A chapter's number or name.")],
    lang: Lang = None,
) -> None:
    """Answer a chapter's review questions."""
    from graphcourse.course.quiz import chapter_quiz
    from graphcourse.practice.quiz import run_quiz

    speak(lang)
    course = load_course()
    chapter = course.find_chapter(name)
    run_quiz(course.title(chapter.page), chapter_quiz(course, chapter))

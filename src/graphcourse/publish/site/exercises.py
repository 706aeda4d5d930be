"""A chapter's exercises: their list, and a page with each one's task, starter and hints."""

import ast
from html import escape

from graphcourse.course import exercises
from graphcourse.course.manifest import Chapter, Course, Exercise
from graphcourse.language import tr
from graphcourse.publish.site import words
from graphcourse.publish.site.addresses import exercises_url
from graphcourse.publish.site.markup import Markup, code_block, folded, link, listed


def exercise_list(course: Course, chapter: Chapter) -> str:
    links = [
        link(exercises.title(course, exercise), f"{exercises_url(chapter)}#{exercise.name}")
        for exercise in chapter.exercises
    ]
    return f"<h2>{escape(tr(words.EXERCISES))}</h2>\n{listed(links, 'ol')}" if links else ""


def exercises_html(course: Course, chapter: Chapter, markup: Markup) -> str:
    title = tr(words.CHAPTER_EXERCISES).format(number=chapter.number)
    intro = tr(words.EXERCISES_INTRO).format(
        title=course.title(chapter.page), link=chapter.page.notebook
    )
    sections = (exercise_html(course, exercise, markup) for exercise in chapter.exercises)
    return markup.prose(f"# {title}\n\n{intro}", ".") + "".join(sections)


def exercise_html(course: Course, exercise: Exercise, markup: Markup) -> str:
    guidance = exercises.guidance(course, exercise)
    task, code = exercises.task(course, exercise).partition("\n")[2], starter_code(course, exercise)
    where = tr(words.EXERCISE_FILE).format(
        path=exercise.path, title=course.title(guidance.lesson), link=guidance.lesson.notebook
    )
    parts = [
        f'<h2 id="{exercise.name}">{escape(exercises.title(course, exercise))}</h2>\n',
        markup.prose(task, allow_html=False),
        markup.prose(where, "."),
        code_block(code, "python"),
        markup.prose(tr(words.CHECK_EXERCISE)),
        code_block(f"python start.py exercise {exercise.name}", "sh"),
    ]
    for number, hint in enumerate(guidance.hints, start=1):
        parts.append(
            folded(tr(words.HINT).format(number=number), markup.prose(hint, allow_html=False))
        )
    return "".join(parts)


def starter_code(course: Course, exercise: Exercise) -> str:
    """What follows the docstring."""
    starter = exercises.shown_version(course, exercise, "starter")
    module = ast.parse(starter)
    start = module.body[0].end_lineno if ast.get_docstring(module) else 0
    return "\n".join(starter.split("\n")[start:])

"""graphcourse list"""

import json
from typing import Annotated

import typer

from graphcourse.cli.language import Lang, speak
from graphcourse.course.manifest import load_course
from graphcourse.language import tr


def list_pages(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON for other programs.")] = False,
    lang: Lang = None,
) -> None:
    """Show the chapters and lessons in order."""
    speak(lang)
    course = load_course()
    if as_json:
        rows = [
            {
                "name": page.name,
                "chapter": page.chapter,
                "title": course.title(page),
                "script": page.script,
                "notebook": page.notebook,
                "needs": list(page.needs),
            }
            for page in course.pages
        ]
        print(json.dumps(rows, indent=2))
        return
    width = max((len(page.name) for page in course.pages), default=0)
    for chapter in course.chapters:
        print(
            f"{chapter.number:>2}  {chapter.page.name:<{width + 2}}  {course.title(chapter.page)}"
        )
        for lesson in chapter.lessons:
            needs = tr(f" (needs {', '.join(lesson.needs)})") if lesson.needs else ""
            print(f"      {lesson.name:<{width}}  {course.title(lesson)}{needs}")

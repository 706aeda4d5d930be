"""graphcourse progress"""

import json
from itertools import groupby

from graphcourse.cli.language import Lang, speak
from graphcourse.cli.practice_options import AsJson, Folder, open_workbook
from graphcourse.course.manifest import load_course
from graphcourse.language import tr


def progress(folder: Folder = None, as_json: AsJson = False, lang: Lang = None) -> None:
    """Show which exercises you have solved."""
    from graphcourse.practice.runner import check_all

    speak(lang, folder)
    course = load_course()
    book = open_workbook(course, folder)
    results = check_all(course, book.folder, course.exercises)
    rows = list(zip(course.exercises, results, strict=True))
    if as_json:
        fields = [
            {"name": each.name, "chapter": each.chapter, "path": each.path, "passed": result.passed}
            for each, result in rows
        ]
        print(json.dumps(fields, indent=2))
        return
    for number, chapter in groupby(rows, key=lambda row: row[0].chapter):
        print(tr(f"Chapter {number}"), book.table(chapter), sep="\n")
    print(tr(f"\n{sum(result.passed for result in results)} of {len(results)} passed."))
    if unsolved := [exercise for exercise, result in rows if not result.passed]:
        print(tr(f"Next: {book.folder / unsolved[0].path}"))

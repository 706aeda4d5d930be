"""graphcourse progress"""

import json
from itertools import groupby

from graphcourse.cli.practice_options import AsJson, Folder, open_workbook
from graphcourse.course.manifest import load_course


def progress(folder: Folder = None, as_json: AsJson = False) -> None:
    """Show which exercises you have solved."""
    from graphcourse.practice.runner import check_all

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
        print(f"Chapter {number}\n{book.table(chapter)}")
    print(f"\n{sum(result.passed for result in results)} of {len(results)} passed.")
    if unsolved := [exercise for exercise, result in rows if not result.passed]:
        print(f"Next: {book.folder / unsolved[0].path}")

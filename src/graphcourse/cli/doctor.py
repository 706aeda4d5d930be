"""graphcourse doctor"""

import json
from pathlib import Path
from typing import Annotated

import typer

from graphcourse.cli.language import Lang, speak
from graphcourse.language import tr
from graphcourse.language.wrapping import padded


def doctor(
    env_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Read this file in place of .env.", readable=False),
    ] = None,
    no_call: Annotated[
        bool, typer.Option("--no-call", help="Send no request to the model.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON for other programs.")] = False,
    lang: Lang = None,
) -> None:
    """Check the set-up and the chosen model, and say how to fix each failure."""
    from graphcourse.course.doctor.examination import Examination

    speak(lang)
    examination = Examination(env_file, call=not no_call)
    problems, notes = [], []
    for finding in examination.findings():
        finding = finding.translated()
        if finding.status == "problem":
            problems.append(str(finding))
        elif finding.status == "note":
            notes.append(str(finding))
        if not as_json:
            status = {"ok": tr("ok"), "note": tr("note"), "problem": tr("problem")}[finding.status]
            print(padded(status, 9) + padded(finding.subject, 19) + finding.message, flush=True)
            if finding.fix:
                print(f"{'':28}{finding.fix}", flush=True)
    if as_json:
        report = {"ok": not problems, **examination.chosen, "problems": problems, "notes": notes}
        print(json.dumps(report, indent=2))
    elif problems:
        print(tr(f"\n{len(problems)} problem{'s' * (len(problems) > 1)} to fix."))
    else:
        print(tr("\nNo problems found."))
    if problems:
        raise typer.Exit(1)

"""graphcourse doctor"""

import json
from pathlib import Path
from typing import Annotated

import typer


def doctor(
    env_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Read this file in place of .env.", readable=False),
    ] = None,
    no_call: Annotated[
        bool, typer.Option("--no-call", help="Send no request to the model.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON for other programs.")] = False,
) -> None:
    """Check the set-up and the chosen model, and say how to fix each failure."""
    from graphcourse.course.doctor.examination import Examination

    examination = Examination(env_file, call=not no_call)
    problems, notes = [], []
    for finding in examination.findings():
        if finding.status == "problem":
            problems.append(str(finding))
        elif finding.status == "note":
            notes.append(str(finding))
        if not as_json:
            print(f"{finding.status:9}{finding.subject:19}{finding.message}", flush=True)
            if finding.fix:
                print(f"{'':28}{finding.fix}", flush=True)
    if as_json:
        report = {"ok": not problems, **examination.chosen, "problems": problems, "notes": notes}
        print(json.dumps(report, indent=2))
    elif problems:
        print(f"\n{len(problems)} problem{'s' * (len(problems) > 1)} to fix.")
    else:
        print("\nNo problems found.")
    if problems:
        raise typer.Exit(1)

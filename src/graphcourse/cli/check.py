"""graphcourse check"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from graphcourse.cli.explain import notebooks
from graphcourse.cli.language import Lang, speak
from graphcourse.course.manifest import CourseError
from graphcourse.language import tr

MAX_BYTES = 50_000_000  # a notebook holds its pictures


def check(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A script or a notebook.")],
    timeout: Annotated[float, typer.Option(min=0.1, max=86_400, help="In seconds.")] = 60,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    lang: Lang = None,
) -> None:
    """Run a file of yours, and report the mistakes in its graphs that raise no error."""
    from graphcourse.clinic.checking.running import check_program

    speak(lang)
    try:
        report = check_program(file, read_program(file), timeout)
    except ValueError as error:
        raise CourseError(f"{file} {error}") from None
    if as_json:
        print(json.dumps(asdict(report)))
    else:
        count = len(report.findings)
        ending = tr(f"Runs of a graph watched: {report.runs}. Findings: {count or tr('none')}.")
        explained = any(finding.message == report.error for finding in report.findings)
        unexplained = [report.error] if report.error and not explained else []
        texts = [finding.as_text(notebooks()) + "\n" for finding in report.findings]
        print("\n".join([*texts, *unexplained, *report.notes, ending]))
    if report.findings or report.error:
        raise typer.Exit(1)


def read_program(file: Path) -> str:
    from graphcourse.practice.runner import decode

    try:
        if not file.is_file():
            raise ValueError(tr("is not a file."))
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(tr(f"is over {MAX_BYTES:,} bytes, which is the limit."))
        text = decode(file.read_bytes())
    except OSError as error:
        raise ValueError(tr(f"cannot be read: {error.strerror}.")) from None
    if "\0" in text or text.startswith("{\\rtf"):
        raise ValueError(tr("is not plain text. Save it again as UTF-8 text."))
    return text

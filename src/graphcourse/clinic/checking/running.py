"""Runs a learner's file in a process of its own, and brings the report back."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from graphcourse.clinic.checking.report import Report
from graphcourse.clinic.findings import Finding
from graphcourse.language import tr
from graphcourse.language.choice import VARIABLE, current

SPARE_SECONDS = 60  # for importing the libraries, and for a program that blocks its own timer


def code_cells(notebook: str) -> list[str]:
    try:
        cells = [cell for cell in json.loads(notebook)["cells"] if cell["cell_type"] == "code"]
        return ["".join(cell["source"]) for cell in cells]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError(tr("is not a notebook that Jupyter could open.")) from None


def check_program(path: Path, text: str, seconds: float, *, strict: bool = False) -> Report:
    """A script runs in the working directory, and a notebook in its own folder, as in Jupyter."""
    path, is_notebook = path.absolute(), path.suffix.lower() == ".ipynb"
    job: dict[str, Any] = {"path": str(path), "seconds": seconds, "strict": strict}
    job |= {"source": None, "cells": code_cells(text)} if is_notebook else {"source": text}
    with TemporaryDirectory() as scratch:
        job_file, report_file = Path(scratch, "job.json"), Path(scratch, "report.json")
        job_file.write_text(json.dumps(job | {"report": str(report_file)}), encoding="ascii")
        child = psutil.Popen(
            [sys.executable, "-P", "-m", "graphcourse.clinic.checking.child", str(job_file)],
            cwd=path.parent if is_notebook else None,
            env=os.environ
            | {"PYTHONIOENCODING": "utf-8", "MPLBACKEND": "Agg", VARIABLE: current()},
            stdin=subprocess.DEVNULL if os.isatty(0) else None,
            stdout=subprocess.DEVNULL,  # it may print keys
            stderr=None if strict else subprocess.DEVNULL,
        )
        status = _wait(child, seconds + SPARE_SECONDS)
        if not report_file.exists():
            how = (
                tr("was stopped at the time limit")
                if status is None
                else tr(f"died with status {status}")
            )
            return Report(error=tr(f"Its process {how}, so nothing could be checked."))
        fields = json.loads(report_file.read_bytes())
    return Report(**fields | {"findings": [Finding(**each) for each in fields["findings"]]})


def _wait(child: psutil.Popen, seconds: float) -> int | None:
    """Whatever the program started is ended with it."""
    family: set[psutil.Process] = {child}
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            with suppress(psutil.NoSuchProcess):
                family.update(child.children(recursive=True))
            with suppress(psutil.TimeoutExpired):
                return int(child.wait(0.2) or 0)
        return None
    finally:
        for process in family:
            with suppress(psutil.Error):
                process.kill()

"""What `check` has to say about one program."""

import traceback
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from graphcourse.clinic.explaining.matching import explain
from graphcourse.clinic.findings import Finding
from graphcourse.clinic.secrets import hide
from graphcourse.language import tr

if TYPE_CHECKING:
    from graphcourse.clinic.checking.observed import Observed


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    runs: int = 0
    error: str | None = None  # why the program did not reach its end
    notes: list[str] = field(default_factory=list)


def report_on(
    seen: "Observed", error: BaseException | None, file: str, strict: bool = False
) -> Report:
    from graphcourse.clinic.checking.rules import findings_in

    runs = sum(call.began and not call.parent for call in seen.calls)
    report = Report(findings_in(seen, strict=strict), runs)
    if error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        what = hide(" ".join(traceback.format_exception_only(error)[0].split()))[:300]
        if isinstance(error, SyntaxError):
            what = hide(f"SyntaxError: {error.msg}, on line {error.lineno}")
        report.error = tr(f"It stopped on line {lines[-1]}: " if lines else "It stopped: ") + what
        known = {finding.id for finding in report.findings}
        for finding in explain("".join(traceback.format_exception(error)))[:1]:
            if finding.id not in known:
                report.findings.append(replace(finding, message=report.error))
    return report

"""A finding of the clinic, as it is shown under a trace."""

import re
from html import escape

from graphcourse.clinic.findings import Finding
from graphcourse.language import tr
from graphcourse.language.wrapping import fill

_BOX = "margin-top:8px;padding:4px 10px;border-left:4px solid #d97706;background:#d977061a"


def finding_lines(finding: Finding) -> tuple[str, str]:
    heading = tr(f"Finding in {finding.node}:" if finding.node else "Finding:")
    advice = finding.fix.partition("\n\n")[0]
    return heading, f"{finding.message} {tr('Fix:')} {advice} [{finding.id}]"


def finding_text(lines: tuple[str, str]) -> str:
    return fill(" ".join(lines), 96, rest="  ")


def finding_html(lines: tuple[str, str]) -> str:
    text = re.sub("`([^`]+)`", r"<code>\1</code>", escape(lines[1]))
    return f'<div style="{_BOX}"><b>{escape(lines[0])}</b> {text}</div>'

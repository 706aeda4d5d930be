"""What the clinic reports, and how it reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import indent

from graphcourse.clinic.entries import Entry
from graphcourse.clinic.secrets import hide
from graphcourse.language import tr
from graphcourse.language.wrapping import fill, padded

WIDTH = 96


@dataclass(frozen=True)
class Finding:
    id: str
    title: str
    node: str | None  # None if it is about a whole graph or call
    message: str  # the evidence
    cause: str
    fix: str
    lesson: str

    @classmethod
    def of(cls, entry: Entry, node: str | None, evidence: str) -> "Finding":
        node, evidence = node and hide(node), hide(evidence)
        entry = entry.translated()
        return cls(entry.id, entry.title, node, evidence, entry.cause, entry.fix, entry.lesson)

    def as_text(self, notebooks: Mapping[str, str] | None = None) -> str:
        advice, _, code = self.fix.partition("\n\n")
        parts = {tr("Node:"): self.node, tr("Seen:"): self.message}
        parts |= {tr("Cause:"): self.cause, tr("Fix:"): advice}
        lines = [tr(f'Known problem: "{self.title}" [{self.id}]')]
        for label, text in parts.items():
            if text:
                lines.append(fill(text, WIDTH, f"  {padded(label, 8)}", " " * 10))
        lesson = (notebooks or {}).get(self.lesson, self.lesson)
        read = f"  {padded(tr('Read:'), 8)}{lesson}"
        return "\n".join([*lines, "", indent(code, " " * 10), "", read])

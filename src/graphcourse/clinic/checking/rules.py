"""Applies the catalogue to what was observed."""

import re
from dataclasses import replace
from importlib import import_module

from graphcourse.clinic.checking.observed import Observed
from graphcourse.clinic.entries import entry, names, source_of
from graphcourse.clinic.explaining.matching import explain
from graphcourse.clinic.findings import Finding
from graphcourse.clinic.secrets import hide
from graphcourse.language import tr

LONGEST_QUOTE = 200
_NODE = re.compile(r"\b(?:Task|Node) '?([\w.-]+)")


def findings_in(seen: Observed, *, strict: bool = False) -> list[Finding]:
    """One for each mistake and node. Unless strict, a rule that trips on a value is passed over."""
    found: list[Finding] = []
    for kind, name in names(".py"):
        rule = import_module(f"graphcourse.clinic.catalogue.{kind}.{name}").find
        try:
            found += [
                Finding.of(entry(kind, name), node, tr(evidence, source_of(kind)))
                for node, evidence in rule(seen)
            ]
        except Exception:
            if strict:
                raise
    for message in dict.fromkeys(seen.messages):
        found += [_about(message, finding) for finding in explain(message)[:1]]
    first: dict[tuple[str, str | None], Finding] = {}
    for finding in found:
        first.setdefault((finding.id, finding.node), finding)
    named = {finding.id for finding in first.values() if finding.node}
    return [finding for finding in first.values() if finding.node or finding.id not in named]


def _about(message: str, finding: Finding) -> Finding:
    # Pydantic's warnings go on to quote the value, which may be somebody's context.
    quote = hide(" ".join(re.split(r"\[(?:field_name|type)=|input_value=", message)[0].split()))
    node = _NODE.search(quote)
    return replace(
        finding, node=node and node[1], message=tr("It warned: ") + quote[:LONGEST_QUOTE]
    )

from difflib import get_close_matches

from graphcourse.clinic.catalogue.routing._paths import built, chosen
from graphcourse.clinic.checking.observed import Hits, Observed
from graphcourse.recording.route import as_list

_EXPLAINED_ELSEWHERE = {"end", "__end__", "true", "false"}


def find(seen: Observed) -> Hits:
    for node in (node for call in built(seen) for node in call.nodes if node.finished):
        known = node.call.shape.nodes
        sent = {getattr(to, "node", "") for _, answer in node.routes for to in as_list(answer)}
        gotos = {to for to in node.gotos if isinstance(to, str)}
        for evidence, names in (
            ("Its router's answer is not the name of a node in this graph.", chosen(node) - sent),
            ("Its goto is not the name of a node in this graph.", gotos),
        ):
            for name in sorted(names - set(known)):
                if name.lower() not in _EXPLAINED_ELSEWHERE:
                    # The answer is not quoted: a model may have written it, and it may hold a key.
                    close = get_close_matches(name.lower(), known, n=1)
                    guess = f" Did you mean {close[0]!r}?" if close else ""
                    yield node.name, evidence + guess

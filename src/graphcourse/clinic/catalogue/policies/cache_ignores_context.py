from graphcourse.clinic.catalogue.policies import _reading, _runs
from graphcourse.clinic.checking import hooks
from graphcourse.clinic.checking.observed import Hits, Observed


def find(seen: Observed) -> Hits:
    for name, first, second in _runs.reuses(seen):
        function = hooks.node_function(second.graph, name)
        used = _reading.words(function)
        for place, values, is_read in (
            ("context", _reading.context, _reading.reads_context(function)),
            ("config", _reading.configurable, "configurable" in used),
        ):
            if is_read and (keys := _reading.differing(values(first), values(second)) & used):
                key = min(keys)
                if place == "context":
                    yield name, f"It reads {key!r} from the context, yet got an old result."
                else:
                    yield name, f"It reads {key!r} from the config, yet got an old result."

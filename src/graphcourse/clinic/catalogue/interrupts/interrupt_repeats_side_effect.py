from graphcourse.clinic.catalogue.checkpoints._threads import reruns
from graphcourse.clinic.checking.observed import Hits, Observed


def find(seen: Observed) -> Hits:
    for first, again in reruns(seen):
        for effect in first.effects:
            if effect in again.effects:
                name = effect.removeprefix("added to ")
                yield (
                    first.name,
                    f"It added to {name} before it paused, and again when it was resumed.",
                )

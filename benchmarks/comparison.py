"""What the benchmarks share: timing a subject against a baseline, and the closing JSON line."""

import json
import time
from collections.abc import Callable
from statistics import median


def compare(
    subject: Callable[[], object],
    baseline: Callable[[], object],
    *,
    rounds: int = 20,
    seconds: float = 35,
) -> None:
    """Times the two in turn, so that a busy moment slows both, and prints the median ratio."""
    deadline = time.perf_counter() + seconds
    subject(), baseline()  # fills the caches
    pairs: list[tuple[float, float]] = []
    while len(pairs) < rounds and (not pairs or time.perf_counter() < deadline):
        order = (baseline, subject) if len(pairs) % 2 else (subject, baseline)
        taken = {work: duration(work) for work in order}
        pairs.append((taken[subject], taken[baseline]))
    result = {
        "ratio": round(median(ours / theirs for ours, theirs in pairs), 3),
        "subject_seconds": round(median(ours for ours, _ in pairs), 4),
        "baseline_seconds": round(median(theirs for _, theirs in pairs), 4),
        "rounds": len(pairs),
    }
    print(json.dumps(result))


def duration(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started

"""How 1,000 conversations with a simulated fault end, with and without the runtime.

It takes several minutes, and fails if one of the runtime's conversations ends badly.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from graphcourse.shop import fault_run
from graphcourse.shop.faults.judge import BAD

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    agents = ("bare", "support", "runtime")
    with ProcessPoolExecutor(len(agents)) as pool:
        run = partial(fault_run, conversations=options.conversations, seed=options.seed)
        counts = dict(zip(agents, pool.map(run, agents), strict=True))
    for agent in agents:
        print(f"{agent}:", ", ".join(f"{n} {ending}" for ending, n in counts[agent].items() if n))
    bad = {agent: sum(counts[agent][ending] for ending in BAD) for agent in counts}
    print(json.dumps({"ratio": round(bad["runtime"] / max(1, bad["bare"]), 3), "counts": counts}))
    raise SystemExit(bad["runtime"] > 0)

"""Write it: which tool is letting us down?

Customers say that the desk has been unreliable. Write `flakiest(lines, since)`, which reads the
runtime's log and returns the name of the tool with the highest share of failed calls.

- Each call leaves one line whose "component" is "tool" and whose "event" is "end". Its "details"
  have the "tool" and a "status". Run the file to see such lines among the others.
- A call failed if its status is in `FAILED`. Any other status, such as "refused", is a call that
  did not fail.
- Count only calls whose "timestamp" is at or after `since`, a `datetime` with a time zone.
- Leave out a tool with fewer than 3 such calls. In a tie, take the first name in the alphabet.
- Return None if none of the tools that are left has failed.
- Skip a line that is not valid JSON: the last one before a crash may be cut off.

So a tool that failed 2 of 4 calls is flakier than one that failed 3 of 10.
"""

# solution:
import json
from collections import defaultdict
from datetime import UTC, datetime

# starter:
# from datetime import UTC, datetime
#
# end
from langchain.agents import create_agent
from langchain.tools import tool

from graphcourse import Call, chat_model
from graphcourse.agent_runtime import Observe, ToolManager, ToolPolicy

FAILED = {"crash", "timeout", "killed", "bad_result"}


def flakiest(lines: list[str], since: datetime) -> str | None:
    # solution:
    failed: dict[str, list[bool]] = defaultdict(list)  # for each tool, one entry for each call
    for line in lines:
        try:
            entry = json.loads(line)
        except json.JSONDecodeError:
            continue
        # One call writes several lines. Counting only its last one counts it once.
        if (entry["component"], entry["event"]) != ("tool", "end"):
            continue
        # Compare times, not their text: `since` may be in another time zone.
        if datetime.fromisoformat(entry["timestamp"]) >= since:
            failed[entry["details"]["tool"]].append(entry["details"]["status"] in FAILED)
    # A count would blame the busiest tool. A share of one or two calls says too little.
    shares = {
        name: sum(calls) / len(calls)
        for name, calls in failed.items()
        if len(calls) >= 3 and any(calls)
    }
    return max(sorted(shares), key=lambda name: shares[name], default=None)  # the first of equals
    # starter:
    # return None
    # end


if __name__ == "__main__":

    @tool
    def track_parcel(number: int) -> str:
        """Ask the courier where a parcel is."""
        if number == 2:
            raise ConnectionError
        return "On its way."

    began, observe = datetime.now(UTC).replace(microsecond=0), Observe()
    manager = ToolManager({"track_parcel": ToolPolicy(read_only=True)})
    model = chat_model(script=[*(Call("track_parcel", {"number": n}) for n in (1, 2, 3)), "Done."])
    agent = create_agent(model, [track_parcel], middleware=[observe, manager])
    agent.invoke({"messages": [("user", "Where are my parcels?")]}, {"recursion_limit": 10})
    log = list(observe.telemetry.logs)
    print(*log, sep="\n")
    print("Flakiest:", flakiest(log, began))

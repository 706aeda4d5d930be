from itertools import count

from graphcourse import Call, chat_model, watch_model
from graphcourse.practice.checking import Work, expect, require, run

LESSON = "Memory_Pruning"
HINTS = [
    "Print the types of the messages that `shortened` returns. In the request that fails, what "
    "comes straight after the instruction?",
    "A tool's result needs the reply that called for it. There is only one turn, so you cannot "
    "cut between turns. Where else is it safe to cut?",
    'List the places in `rest` where `message.type == "ai"`. Start at the earliest one that '
    "leaves at most `KEEP` messages, or at the last one if none does.",
]
STARTER_FAILS = "No request is refused"
WRONG = [
    ("default=max(starts, default=0)", "default=len(rest)", "rounds of [1, 7, 1] calls"),
    ("min(fitting,", "max(fitting,", "The roles in request 4"),
    ("[instruction, *rest[start:]]", "messages", "The roles in request 3"),
]

CASES = [  # the calls in each round, and those of the rounds that each request should hold
    ([3, 2, 1], [[], [3], [2], [2, 1]]),
    ([1, 1, 1, 1], [[], [1], [1, 1], [1, 1, 1], [1, 1, 1]]),
    ([1, 7, 1], [[], [1], [7], [1]]),
    ([2, 2, 2], [[], [2], [2, 2], [2, 2]]),
]


def check(work: Work) -> None:
    for sizes, requests in CASES:
        shelves = count(1)
        script = [[Call("count_shelf", {"shelf": next(shelves)}) for _ in range(n)] for n in sizes]
        agent = work.make_agent(chat_model(script=[*script, "All counted."]))
        order, case = f"Count {sum(sizes)} shelves.", f"with rounds of {sizes} calls"
        with watch_model() as seen:
            record = run(agent, {"messages": [("user", order)]}, may_fail=True)
        require(not record.error, f"No request is refused, {case}.", repr(record.error))
        messages = record.result["messages"]
        expect(len(messages), len(sizes) + sum(sizes) + 2, f"The agent's own messages, {case}")
        expect(len(seen), len(requests), f"The number of requests, {case}")
        results = [message.text for message in messages if message.type == "tool"]
        for at, (sent, kept) in enumerate(zip(seen, requests, strict=True)):
            roles = ["user", *(role for n in kept for role in ["assistant", *["tool"] * n])]
            where = f"request {at + 1}, {case}"
            expect([each["role"] for each in sent.messages], roles, f"The roles in {where}")
            end = sum(sizes[:at])
            expect(
                [each["content"] for each in sent.messages if each["role"] != "assistant"],
                [order, *results[end - sum(kept) : end]],
                f"The instruction and the results in {where}",
            )

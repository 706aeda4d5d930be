from graphcourse import Call, chat_model
from graphcourse.agent_runtime import outcome_of
from graphcourse.practice.checking import Work, expect, run

LESSON = "Tools_Sandbox"
HINTS = [
    "Put a `print` in `cancel`. Does it ever run? What has the manager been told about the tool?",
    "Only a tool that changes something goes through the ledger. Once `cancel` runs, it must cope "
    "with a booking that stopped at any step, from before the first to after the last.",
    "Take `read_only=True` out. In `cancel`, go through all of `STEPS`, and release those for "
    "which `(step, bike) in workshop.held`. Do not catch a `ConnectionError`.",
]
STARTER_FAILS = "What is held after the fault 'before part'"
WRONG = [
    ("if (step, bike) in workshop.held:", "if True:", "after the fault 'before part'"),
    ("reversed(STEPS)", "STEPS[:2]", "after the fault 'after deposit'"),
    (
        "workshop.release(step, bike)",
        "try: workshop.release(step, bike)\n                except Exception: pass",
        "when clearing up fails too",
    ),
]

STEPS = ("stand", "part", "deposit")
OTHERS = [(step, "racer") for step in STEPS]
FAULTS = ["before part", "before stand", "after part", "before deposit", "after deposit"]


def check(work: Work) -> None:
    def book(bike: str, *faults: str, calls: int = 1) -> tuple[list, list]:
        workshop = work.Workshop(held=list(OTHERS), faults=faults)
        model = chat_model(script=[*[Call("book_repair", {"bike": bike})] * calls, "OK"])
        record = run(work.make_agent(model, workshop), {"messages": [("user", "Book it in.")]})
        return sorted(workshop.held), record.result["messages"]

    for fault in FAULTS:
        held, messages = book("tandem", fault)
        case = f"after the fault {fault!r}"
        expect(held, sorted(OTHERS), f"What is held {case} for the tandem, with a racer booked")
        expect(outcome_of(messages[-1]), "answered", f"How the turn ends {case}")
        expect(messages[-2].status, "error", f"The status of the tool's result {case}")

    for bike, calls in (("tandem", 1), ("tourer", 2)):
        held, _ = book(bike, calls=calls)
        booked = sorted([*OTHERS, *((step, bike) for step in STEPS)])
        if calls == 1:
            expect(held, booked, f"What is held when the model books the {bike} once")
        else:
            expect(held, booked, f"What is held when the model books the {bike} twice")

    _, messages = book("tourer", "before deposit", "release")
    expect(outcome_of(messages[-1]), "handed_over", "How the turn ends when clearing up fails too")

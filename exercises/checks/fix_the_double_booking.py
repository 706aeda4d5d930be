from graphcourse.practice.checking import Work, expect, require, run

LESSON = "03-supersteps"
HINTS = [
    "Which keys are written by more than one node in step 1? For each, does one of the writers "
    "need to know what the other did?",
    "A reducer combines writes, but it cannot change what the nodes read. It is the cure for one "
    "of the two keys. The other needs an edge.",
    "Give `log` the reducer `operator.add`. Leave `free` without one, and start `book_collection` "
    "from `book_delivery` instead of from START.",
]
STARTER_FAILS = "one value per step"
WRONG = [
    ("Annotated[list[str], operator.add]", "list[str]", "one value per step"),
    ("    free: list[str]\n", "    free: Annotated[list[str], operator.add]\n", "`collection` for"),
    (
        'builder.add_edge(START, "pack")',
        'builder.add_edge("book_collection", "pack")',
        "`pack` shares step 1",
    ),
]
ALSO_RIGHT = [
    (
        'builder.add_edge(START, "pack")',
        'builder.add_edge(START, "pack").add_edge("pack", "book_collection")',
    )
]

CASES = [["Mon", "Tue", "Fri"], ["Wed", "Thu"], ["Sat", "Mon", "Tue", "Wed"]]


def check(work: Work) -> None:
    for free in CASES:
        swap, passed = {"free": free}, list(free)
        record = run(work.graph, {"free": passed})
        for key, value in {"delivery": free[0], "collection": free[1], "free": free[2:]}.items():
            expect(record.result.get(key), value, f"`{key}` for {swap}")
        log = [f"collection on {free[1]}", f"delivery on {free[0]}", "packed"]
        expect(sorted(record.result.get("log", [])), log, f"The log, sorted, for {swap}")
        expect(passed, free, f"The caller's own list after the run for {swap}")
        for node in ("pack", "book_delivery", "book_collection"):
            expect(len(record.steps_of(node)), 1, f"How often `{node}` ran for {swap}")
        first = record.steps[0]
        require(
            "pack" in first and ("book_delivery" in first or "book_collection" in first),
            f"For {swap}, `pack` shares step 1 with a booking.",
            f"The steps were {record.steps}.",
        )

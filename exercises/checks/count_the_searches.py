from graphcourse import Call, chat_model
from graphcourse.practice.checking import Work, expect, run

LESSON = "ToolRuntime_Command"
HINTS = [
    "What must a tool return to change the state? And what happens when two calls write the same "
    "key in one step?",
    "Extend `AgentState` with the two keys, each with a reducer, and pass it as `state_schema=`. "
    "Have `search` return a `Command`, with a `ToolMessage` for `runtime.tool_call_id` in it.",
    "`operator.add` adds numbers and joins lists. Each call then writes only its own share: "
    '`{"searches": 1, "misses": [] if found else [word], "messages": [answer]}`.',
]
STARTER_FAILS = "`searches` after"
WRONG = [
    ('"searches": 1', '"searches": runtime.state.get("searches", 0) + 1', "`searches` after"),
    ("state_schema=SearchState, ", "", "`searches` after"),
    ("[] if found else [word]", "[word]", "`misses` after"),
]
ALSO_RIGHT = [("Annotated[int, operator.add]", "Annotated[int, lambda old, new: old + new]")]

FOUND = {"tin": "tin of oolong, tin of sencha", "tea": "teapot, tea tray", "kettle": "kettle"}
TURNS = [  # the thread, and the words that the model searches for in one reply
    ("monday", ["tin"]),
    ("monday", ["coffee"]),
    ("monday", []),
    ("friday", []),
    ("friday", ["mug", "tea", "cocoa"]),
    ("monday", ["kettle", "coffee"]),
]


def story_of(turns: list[list[str]]) -> str:
    words = " and ".join(map(repr, turns[0]))
    if len(turns) == 1:
        return f"a turn that searched for {words}" if words else "a turn that searched for nothing"
    rest = story_of(turns[1:])
    if words:
        return f"a turn that searched for {words}, then {rest}"
    return f"a turn that searched for nothing, then {rest}"


def check(work: Work) -> None:
    script: list[list[Call] | str] = []
    for _, words in TURNS:
        script += [[Call("search", {"word": word}) for word in words], "OK"] if words else ["OK"]
    agent = work.make_agent(chat_model(script=script))

    history: dict[str, list[list[str]]] = {}
    for thread_id, words in TURNS:
        thread = {"configurable": {"thread_id": thread_id}}
        state = run(agent, {"messages": [("user", "What do you sell?")]}, thread).result
        turns = history.setdefault(thread_id, [])
        turns.append(words)
        so_far = [word for turn in turns for word in turn]
        story = story_of(turns)
        expect(
            state.get("searches", 0),
            len(so_far),
            f"`searches` after {story} (thread {thread_id!r})",
        )
        misses = [word for word in so_far if word not in FOUND]
        expect(state.get("misses", []), misses, f"`misses` after {story} (thread {thread_id!r})")
        expect(
            [each.text for each in state["messages"] if each.type == "tool"],
            [FOUND.get(word, "Nothing found.") for word in so_far],
            f"The results of `search` after {story} (thread {thread_id!r})",
        )

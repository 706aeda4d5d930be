# %% [markdown]
# # Calls that you need not make
#
# It is the week before Christmas, and customers ask "Where is my order?" again and again. Each time
# the desk renders the same prompt, asks the courier the same thing and pays the model for the same
# answer. Then the courier's service goes down, and the desk keeps calling it.
# **Which of these calls can we leave out, without giving anybody a wrong answer?**
#
# ## A cache is its key
#
# A cache is a dictionary of earlier results. The obvious key is the tool's arguments.
#
# **Predict:** both shops have an order `A1001`: Alice's teapot at the teahouse, and Bob's helmet
# at the bikeshop. Alice asks first. If the key is the order id, what is Bob told?

# %%
from graphcourse.shop import Shop

shop, kept = Shop(), {}


def look_up(key: object, tenant: str, user_id: str, order_id: str) -> str:
    if key not in kept:
        kept[key] = shop.order(tenant, user_id, order_id).item
    return kept[key]


askers = [("teahouse", "alice", "A1001"), ("bikeshop", "bob", "A1001")]
by_order = [look_up(asker[2], *asker) for asker in askers]
by_everything = [look_up(asker, *asker) for asker in askers]
print("Key is the order id:        ", by_order)
print("Key is shop, user and order:", by_everything)

assert by_order == ["teapot", "teapot"] and by_everything == ["teapot", "helmet"]

# %% [markdown]
# With the first key he is told about Alice's teapot. A key must hold all that the result depends
# on, and that includes the context, which is in no argument.
#
# ## Three caches
#
# The reference runtime has a cache at each of three places.
#
# | Cache | Saves | Its key |
# |---|---|---|
# | Prompt, in `PromptEngine` | Rendering a template | The template and its values |
# | Tool, in `ToolManager` | A read-only tool's call | Tenant, user, tool and arguments |
# | Answer, in `AnswerCache` | The call for a final answer | Tenant, user, whole request |
#
# You may skip the next cell. `Desk` holds a pretend clock, a courier that we can switch off, and
# two tools. Its model is the stand-in, scripted to call one tool, so the calls are simulated.

# %%
from langchain.agents import create_agent
from langchain.tools import tool

from graphcourse import Call, chat_model, watch_model

alice = {"tenant": "teahouse", "user_id": "alice"}
TRACK = Call("track_parcel", {"order_id": "A1006"})


class Desk:
    def __init__(self) -> None:
        self.now, self.courier_calls, self.courier_up, self.town = 0, 0, True, "Leeds"

    def clock(self) -> float:
        return self.now

    def ask(self, *middleware: object, call: Call = TRACK, who: dict = alice) -> str:
        """Runs a new conversation, keeps its requests in `seen`, and gives the tool's result."""

        @tool
        def track_parcel(order_id: str) -> str:
            """Ask the courier where a parcel is going."""
            self.courier_calls += 1
            if not self.courier_up:
                raise ConnectionError
            return f"{order_id} is going to {self.town}."

        @tool
        def redirect(town: str) -> str:
            """Send the parcel to another town."""
            self.town = town
            return "Redirected."

        model = chat_model(script=[call])
        agent = create_agent(model, [track_parcel, redirect], middleware=middleware)
        question = {"messages": [("user", "Where is A1006?")]}
        with watch_model() as self.seen:
            messages = agent.invoke(question, {"recursion_limit": 8}, context=who)["messages"]
        return messages[2].text


# %% [markdown]
# A turn with one tool takes two model calls: one chooses the tool, and one words the answer.
#
# **Predict:** with the tool and answer caches on, Alice asks the same question in two new
# conversations. Then the bikeshop's Alice asks it. How many model calls does the second
# conversation need?

# %%
from graphcourse.agent_runtime import AnswerCache, ToolManager, ToolPolicy

desk = Desk()
policies = {"track_parcel": ToolPolicy(read_only=True, cache_seconds=60)}
caches = [ToolManager(policies, clock=desk.clock), AnswerCache(clock=desk.clock)]

counts = []
for who in (alice, alice, alice | {"tenant": "bikeshop"}):
    desk.courier_calls = 0
    desk.ask(*caches, who=who)
    counts.append((len(desk.seen), desk.courier_calls))
    print(f"{who['tenant']}: {len(desk.seen)} to the model, {desk.courier_calls} to the courier")

assert counts == [(2, 1), (1, 0), (2, 1)]

# %% [markdown]
# One. The answer cache never keeps a reply that calls a tool, since replaying it could repeat a
# refund. The tool's result is part of the second request, so a new result gets a new answer. The
# other Alice shares nothing.
#
# A cached result can be out of date. It ends when its time is up, or when that user changes
# anything. A change made elsewhere, such as by the courier, is not noticed.

# %%
desk = Desk()
manager = ToolManager(policies, clock=desk.clock)
desk.ask(manager)

desk.ask(manager, call=Call("redirect", {"town": "York"}))
found = {"Alice redirects it to York": desk.ask(manager)}
desk.town = "Hull"
found["The courier reroutes to Hull"] = desk.ask(manager)
desk.now += 61
found["A minute later"] = desk.ask(manager)

for event, result in found.items():
    print(f"{event:28} | {result}")
assert [result.split()[-1] for result in found.values()] == ["York.", "York.", "Hull."]

# %% [markdown]
# So set `cache_seconds` to how long you can bear to be wrong. The prompt cache has no such cost,
# as the same values always give the same text. `Observe` reports each look-up, and here we count
# them from its [metrics](Observe_LogsMetrics.ipynb).

# %%
from graphcourse.agent_runtime import Observe, PromptEngine

desk, observe = Desk(), Observe()
engine = PromptEngine({"desk": "You are the support desk of a shop."}, use="desk")
for _ in range(3):
    desk.ask(observe, engine)

read = observe.telemetry.registry.get_sample_value
lookups = {
    result: read("agent_cache_lookups_total", {"cache": "prompt", "result": result})
    for result in ("miss", "hit")
}
print(lookups)
assert lookups == {"miss": 1, "hit": 5}

# %% [markdown]
# Six requests needed one rendering. This saves little, and no tokens: the prompt is still sent each
# time. A provider's own "prompt caching", which charges less for a prompt that starts the same way
# as an earlier one, is a different thing.
#
# ## Calls that will fail anyway
#
# Now the courier goes down. Every question still calls it, which makes the customer wait and keeps
# the load on a service that is trying to recover. The remedy is to count failures in a row, and
# stop calling after a few. That is a **circuit breaker**.


# %%
def calls_in_an_outage(stop_after: float) -> int:
    desk, failures = Desk(), 0
    desk.courier_up = False
    for _ in range(6):
        if failures < stop_after:
            try:
                desk.ask()
                failures = 0
            except ConnectionError:
                failures += 1
    return desk.courier_calls


without, with_one = calls_in_an_outage(float("inf")), calls_in_an_outage(2)
print(f"Six questions: {without} calls without a breaker, {with_one} with one")
assert (without, with_one) == (6, 2)

# %% [markdown]
# Ours never tries the courier again. A real breaker does, and has three states for that. The names
# come from electric circuits, where **closed** means that current flows.

# %%
from graphcourse import diagram

diagram(
    [
        ("closed", "failures in a row", "open"),
        ("open", "after a rest", "half-open"),
        ("half-open", "trial fails", "open"),
        ("half-open", "trial works", "closed"),
    ]
)

# %% [markdown]
# While it is open, the runtime's `Breaker` also takes the tool off the list that the model is
# offered. Our stand-in is scripted to call it all the same, as a model may that saw it earlier.
#
# **Predict:** the breaker opens after two failures and rests for 30 seconds. Customers ask at
# seconds 0, 1, 10, 35, 45, 70 and 71, and the courier is down until second 45. Does the call at
# second 10 reach the courier? Does the one at second 45?

# %%
from graphcourse.agent_runtime import Breaker

desk = Desk()
breaker = Breaker(failures=2, rest_seconds=30, clock=desk.clock)
manager = ToolManager({"track_parcel": ToolPolicy(read_only=True)}, breaker=breaker)

rows = []
print("second  courier  breaker    offered  called  result")
for second in (0, 1, 10, 35, 45, 70, 71):
    desk.now, desk.courier_up, desk.courier_calls = second, second >= 45, 0
    state = breaker.state_of("track_parcel")
    result = desk.ask(manager)
    offered, called = "track_parcel" in desk.seen[0].tools, desk.courier_calls == 1
    rows.append((state, offered, called))
    health = "up" if desk.courier_up else "down"
    print(f"{second:6}  {health:7}  {state:9}  {offered!s:7}  {called!s:6}  {result}")

closed, opened, trial = ("closed", True, True), ("open", False, False), ("half-open", True, True)
assert rows == [closed, closed, opened, trial, opened, trial, closed]

# %% [markdown]
# Neither does. Hiding a tool would not stop it from running, so the breaker also refuses the
# call. The trial at second 35 failed and began a new rest, so at second 45 the breaker did not yet
# know that the courier was back. The trial at second 70 worked, and closed it.
#
# The breaker counts for all customers together, in one process. A refusal such as "no such order"
# is no failure, or one customer's typing errors could switch the tool off for everybody.
#
# ## Remember
#
# - A cache's key holds all that the result depends on, tenant and user included.
# - Cache prompts, read-only results and final answers. Never cache a change or a call for one.
# - A breaker opens after failures in a row, hides and refuses the tool, and closes after a trial
#   that works.
#
# **Try it:** set `rest_seconds=5`. At which second does a customer first get a real answer, and how
# many calls reach the courier while it is down?

# %% [raw] tags=["teaching"]
# expect = """That a tool's arguments are enough for a cache key. The result also depends on the
# tenant and the user, which are in no argument."""
# demo = """Set `rest_seconds=5`. A customer gets a real answer at second 45 instead of 70, but four
# calls reach the courier while it is down instead of three. The assert fails."""
#
# [[slide]]
# title = "A cache key must hold all that the result depends on"
# cell = "def look_up"
# code = ["def look_up", "askers = ", "by_order = ", "by_everything = "]
#
# [[slide]]
# title = "A cached result misses a change made elsewhere"
# cell = 'desk.town = "Hull"'
# code = [
#     "policies = ",
#     "found = {",
#     'desk.town = "Hull',
#     'found["The courier',
#     "desk.now +=",
#     'found["A minute',
# ]
#
# [[slide]]
# title = "A breaker stops calling, rests, then makes one trial"
# cell = '"trial fails"'
# code = []
#
# [[slide]]
# title = "An open breaker refuses calls, even once the courier is back"
# cell = "breaker = Breaker"
# code = ["breaker = Breaker", "second >= 45"]

# %% [markdown]
# # What to forget
#
# Alice has been chatting with the desk for a while. Each model call is sent the whole thread, so
# each costs more than the last, and one day the thread will not fit at all. But something that she
# said at the start may still matter. **Which messages can we leave out, and how do we get one back
# when it matters?**
#
# ## Keep the last few messages
#
# Here is her thread, written out so that it is the same on every run.

# %%
from langchain.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage


def look_up(order_id: str, status: str) -> list[AnyMessage]:
    call = {"name": "find_order", "args": {"order_id": order_id}, "id": f"call-{order_id}"}
    return [
        HumanMessage(f"Where is {order_id}?"),
        AIMessage("", tool_calls=[call]),
        ToolMessage(status, tool_call_id=call["id"]),
        AIMessage(f"Its status is {status}."),
    ]


thread = [
    HumanMessage("My doorbell is broken, so the courier must knock."),
    AIMessage("Noted."),
    *look_up("A1001", "delivered"),
    *look_up("A1006", "packing"),
    HumanMessage("Thank you."),
]
print([message.type for message in thread])

# %% [markdown]
# **Predict:** Alice's thread ends with an order's look-up and her thanks. We send the stand-in
# only the last three messages. What kind of message comes first, and will the request be accepted?

# %%
from openai import BadRequestError

from graphcourse import chat_model, expect_error

with expect_error(BadRequestError, "tool"):
    chat_model(script=["You are welcome."]).invoke(thread[-3:])

# %% [markdown]
# The first is a tool's result, and the call that it answers has been cut off. The stand-in refuses
# that, in imitation of OpenAI's API. An action and its result are one unit.
#
# ## Cut between turns
#
# A call and its result are always in the same turn, so it is safe to cut between turns.

# %%
turns: list[list[AnyMessage]] = []
for message in thread:
    if message.type == "human":
        turns.append([])
    turns[-1].append(message)

recent = [message for turn in turns[-2:] for message in turn]
print([message.type for message in recent])

assert chat_model(script=["You are welcome."]).invoke(recent).text == "You are welcome."
assert not any("doorbell" in message.text for message in recent)

# %% [markdown]
# The request is accepted, but the doorbell is forgotten.
#
# ## A summary of the rest
#
# `Summaries`, from the reference runtime, keeps as many whole turns as fit in `keep_tokens`. It has
# a model summarise the older ones, and adds that to the system prompt. Our summariser is the
# stand-in with a script, so its summary is simulated.
#
# **Predict:** the thread has 11 messages. `Summaries` has the older ones summarised, and the agent
# adds a reply. How many messages will the checkpointer hold afterwards?

# %%
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from graphcourse import watch_model
from graphcourse.agent_runtime import Summaries

summariser = chat_model(script=["The doorbell is broken. A1001 was delivered."])
agent = create_agent(
    chat_model(script=["You are welcome."]),
    middleware=[Summaries(summariser, keep_tokens=50)],
    checkpointer=InMemorySaver(),
)
config = {"configurable": {"thread_id": "alice"}, "recursion_limit": 4}

with watch_model() as seen:
    agent.invoke({"messages": thread}, config)
to_summarise, to_answer = seen
stored = agent.get_state(config).values["messages"]
print(to_answer.system)
print("sent:  ", [message["role"] for message in to_answer.messages])
print("stored:", len(stored))

assert "must knock" in to_summarise.text and "A1006" not in to_summarise.text
assert len(to_answer.messages) == 5 and "doorbell" in to_answer.system
assert len(stored) == 12 and "must knock" in stored[0].text
assert "must knock" not in to_answer.text

# %% [markdown]
# All 12. Only the request was changed, so a colleague who takes over can read every word. That
# matters, because a summary loses detail: this one no longer says that the courier must knock.
#
# ## Fetch what bears on the question
#
# A summary is written before we know the next question, and it stays in its thread. The other way
# is to keep old turns whole, and search them when a question comes. This is called **retrieval**.
# The plainest search counts shared words.

# %%
import re


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))  # short words say little


question = "What did I tell you about the courier?"
past = [" ".join(message.text for message in turn) for turn in turns]

best = max(past, key=lambda text: len(words(text) & words(question)))
print(best)

assert "must knock" in best

# %% [markdown]
# `Recall` does this through the [store](../07-runtime/ToolRuntime_Store.ipynb). It files each
# answered turn under the tenant and the user. For each new question it searches those turns, and
# the shop's policy documents too. This agent has no checkpointer, so every question starts afresh.

# %%
from langgraph.store.memory import InMemoryStore

from graphcourse.agent_runtime import Recall, add_policies
from graphcourse.shop import Shop


def new_store() -> InMemoryStore:
    store = InMemoryStore()
    for tenant in ("teahouse", "bikeshop"):
        add_policies(store, tenant, Shop().policies(tenant))
    return store


def recalled(store: InMemoryStore, tenant: str, user_id: str, text: str) -> str:
    """Ask the scripted stand-in, and return what Recall put in the system prompt."""
    agent = create_agent(chat_model(script=["Noted."]), middleware=[Recall()], store=store)
    context = {"tenant": tenant, "user_id": user_id}
    with watch_model() as seen:
        agent.invoke({"messages": text}, {"recursion_limit": 4}, context=context)
    return seen[0].system


# %% [markdown]
# **Predict:** the teahouse's Alice mentions her doorbell and her favourite tea. Then she, Bob and
# the bike shop's Alice each ask about the courier. Whose prompt gets the doorbell? Does anyone's
# get the tea?

# %%
store = new_store()
recalled(store, "teahouse", "alice", "My doorbell is broken, so the courier must knock.")
recalled(store, "teahouse", "alice", "Sencha is my favourite.")

prompts = []
for tenant, user_id in [("teahouse", "alice"), ("teahouse", "bob"), ("bikeshop", "alice")]:
    prompts.append(recalled(store, tenant, user_id, question))
    print(f"{tenant} {user_id:5} |", prompts[-1] or "(nothing)")

assert "must knock" in prompts[0] and "Sencha" not in prompts[0]
assert prompts[1:] == ["", ""]

# %% [markdown]
# Only her own prompt gets the doorbell, and the sencha is left out as beside the point.
#
# ## What a word search misses
#
# **Predict:** the teahouse has a policy that begins "Gift vouchers last for three years". For
# which of these two questions does `Recall` find that policy?

# %%
found = {}
for text in ("Do vouchers expire?", "Do coupons expire?"):
    found[text] = recalled(new_store(), "teahouse", "alice", text)
    print(text, "|", found[text] or "(nothing)")

assert "three years" in found["Do vouchers expire?"]
assert found["Do coupons expire?"] == ""

# %% [markdown]
# Only the first. This search is **lexical**: it matches words, and does not know that a coupon is
# a voucher. To search by meaning you need **embeddings**, lists of numbers that are close together
# for texts that mean much the same. They come from a model, so they need a download or a provider.
# Give the store an `index` that names an embedding model, and `Recall` uses it.
#
# ## Remember
#
# - Cut a thread between turns, never between a tool call and its result.
# - Shorten what the model is sent, and leave the stored thread whole.
# - A summary keeps the gist. Retrieval brings back the words, for one tenant and one user.
# - A plain store is searched by words, and misses synonyms.
#
# **Try it:** in the `Summaries` cell, set `keep_tokens=0` and remove the asserts. Which message is
# sent even so, and why must it be?

# %% [raw] tags=["teaching"]
# expect = """That summarising shortens the stored thread. `Summaries` changes only the request, and
# the checkpointer keeps every message."""
# demo = """Set `keep_tokens=0` in the `Summaries` cell and remove its asserts. Only Alice's last
# message is sent with the summary, and 12 are still stored."""
#
# [[slide]]
# title = "A cut by count can part a tool's result from its call"
# cell = "expect_error(BadRequestError"
# code = ["thread = [", 'chat_model(script=["You are welcome."]).invoke']
# note = "Each `look_up` is four messages: the question, the tool call, its result and the reply."
#
# [[slide]]
# title = "A summary shortens the request, and the thread stays whole"
# cell = "summariser ="
# code = ["agent = create_agent", "agent.invoke", "stored = ", 'print("stored']
# output = ["stored:"]
# note = "The model was sent five messages and the simulated summary."
#
# [[slide]]
# title = "Recall fetches only this customer's relevant turns"
# cell = "prompts = []"
# code = ["question = ", '"alice", "My doorbell', '"alice", "Sencha']
#
# [[slide]]
# title = "A search by words misses a synonym"
# cell = "found = {}"
# code = ["for text in"]

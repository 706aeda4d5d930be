# %% [markdown]
# # When the reply cannot be read
#
# A model at the desk rewrites each refund request as JSON for the payments team. The logs show
# that some of its replies cannot be parsed, and each of those is a customer left waiting. **What
# can we do about a badly formed reply, and in which order?**
#
# ## Look at the failures first
#
# Chen asks for 15 euros back. We wrote these four replies to show four kinds of fault. Every model
# in this lesson is the stand-in with a script, so every outcome is simulated.

# %%
import json

from graphcourse import chat_model, expect_error, watch_model

REQUEST = "Please refund 15 euros of order A1003."
GOOD = '{"order_id": "A1003", "amount": 15}'
BAD = {
    "fenced": f"Here you are:\n```json\n{GOOD}\n```",
    "Python": "{'order_id': 'A1003', 'amount': 15,}",
    "cut off": '{"order_id": "A1003", "amount": 1',
    "prose": "Chen would like fifteen euros back.",
}

for text in BAD.values():
    with expect_error(json.JSONDecodeError):
        json.loads(text)

# %% [markdown]
# ## Ask better
#
# Four changes to the request are worth trying before any new code.
#
# - A **firmer instruction** says what the reply must be, and what it must not have round it.
# - An **example**, given as an earlier exchange, shows the form.
# - A **schema** names each field and its type. Some providers enforce it as the reply is written.
# - A low **temperature** makes the model keep to its likeliest words.
#
# The stand-in cannot tell us how much each one helps: count the format failures in
# [your own logs](Observe_LogsMetrics.ipynb) before and after. It can show that all four are sent.

# %%
from pydantic import BaseModel


class Refund(BaseModel):
    order_id: str
    amount: int


PROMPT = [
    ("system", "Reply with one JSON object and nothing else: no code fence and no comment."),
    ("user", "I want 8 euros back on A1001."),
    ("ai", '{"order_id": "A1001", "amount": 8}'),
    ("user", REQUEST),
]
model = chat_model(script=[GOOD], temperature=0)

with watch_model() as seen:
    model.with_structured_output(Refund, method="json_schema").invoke(PROMPT)
schema = seen[0].body["response_format"]["json_schema"]["schema"]
seen.show(0)
print("required:", schema["required"], "| temperature:", seen[0].body["temperature"])

assert "nothing else" in seen[0].system
assert [message["role"] for message in seen[0].messages] == ["user", "assistant", "user"]
assert schema["required"] == ["order_id", "amount"]
assert seen[0].body["temperature"] == 0

# %% [markdown]
# ## Repair what is safe to repair
#
# Some bad replies will still arrive. **Repair** mends the text in code, and costs no request. The
# library `json_repair` mends nearly anything.
#
# **Predict:** Chen asked for 15 euros. What does `json_repair` make of the reply that was cut off?

# %%
import json_repair

for name, text in BAD.items():
    print(f"{name:8}", repr(json_repair.loads(text)))

assert Refund.model_validate(json_repair.loads(BAD["cut off"])).amount == 1

# %% [markdown]
# A refund of one euro, which fits the schema. A fault that we could see has become one that we
# cannot. `parse_object`, from the reference runtime, mends punctuation and never guesses a value.

# %%
from graphcourse.agent_runtime import parse_object

for name in ("fenced", "Python"):
    print(parse_object(BAD[name]))
    assert parse_object(BAD[name]) == json.loads(GOOD)

with expect_error(ValueError, "not closed"):
    parse_object(BAD["cut off"])
with expect_error(ValueError, "no JSON object"):
    parse_object(BAD["prose"])

# %% [markdown]
# ## Ask again, but not for ever
#
# For the rest, go back to the model. The same request may well get the same reply, so add the
# rejected reply and what was wrong with it. A list of models bounds the retries, and its last
# entry can be a **stronger model**, which is paid for only when the cheap one has failed.

# %%
from langchain_core.language_models import BaseChatModel


def read_refund(models: list[BaseChatModel]) -> Refund | None:
    messages = PROMPT
    for model in models:
        reply = model.invoke(messages)
        try:
            return Refund.model_validate(parse_object(reply.text))
        except ValueError as error:  # Pydantic's errors are ValueErrors too
            messages = [*PROMPT, reply, ("user", f"That could not be used: {error}. Try again.")]
    return None  # a person must read it


cheap = chat_model(script=[BAD["cut off"], BAD["prose"]], model="cheap")
strong = chat_model(script=[GOOD], model="strong")

with watch_model() as seen:
    refund = read_refund([cheap, cheap, strong])
for sent in seen:
    print(f"{sent.body['model']:7}", sent.messages[-1]["content"])
print(refund)

assert "not closed" in seen[1].messages[-1]["content"]
assert [sent.body["model"] for sent in seen] == ["cheap", "cheap", "strong"]
assert refund == Refund(order_id="A1003", amount=15)

# %% [markdown]
# ## In an agent
#
# [`JsonProtocol`](../09-agent-runtime/Orchestrator_ReAct.ipynb) does the same for each reply of an
# agent: repair, ask again with the reason, and give the last try to `stronger`.
#
# **Predict:** `JsonProtocol` may retry twice, and each model always gives the same reply. How many
# requests are made when the cheap model's JSON is fenced? And when neither model ever writes JSON?

# %%
from langchain.agents import create_agent

from graphcourse.agent_runtime import JsonProtocol, outcome_of

ANSWER = '{"thought": "It is clear.", "final_answer": "I have noted 15 euros for A1003."}'


def attempt(cheap_says: str, strong_says: str) -> tuple[list[str], str]:
    protocol = JsonProtocol(2, stronger=chat_model(script=[strong_says] * 9, model="strong"))
    agent = create_agent(chat_model(script=[cheap_says] * 9, model="cheap"), middleware=[protocol])
    with watch_model() as seen:
        messages = agent.invoke({"messages": [REQUEST]}, {"recursion_limit": 4})["messages"]
    asked = [sent.body["model"] for sent in seen]
    print(f"{', '.join(asked):21}", messages[-1].text)
    assert len(messages) == 2  # no rejected reply enters the thread
    return asked, outcome_of(messages[-1])


assert attempt(f"```json\n{ANSWER}\n```", ANSWER) == (["cheap"], "answered")
assert attempt("Of course!", ANSWER) == (["cheap", "cheap", "strong"], "answered")
assert attempt("Of course!", "Certainly!") == (["cheap", "cheap", "strong"], "handed_over")

# %% [markdown]
# One, since repair is enough, and three, followed by a hand-over. With native tool calls it is the
# arguments that can be broken JSON, and the rule `well_formed` in the
# [gate after the model](../09-agent-runtime/Gates_Four.ipynb) repairs or retries them.
#
# ## Remember
#
# - Start with the request: a firm instruction, an example, a schema and a low temperature. Measure
#   the effect on your own model.
# - Repair punctuation, never values. A reply that was cut off must be asked for again.
# - A retry says what was wrong, and has a limit. After it come a stronger model and a person.
#
# **Try it:** call `read_refund([model, model])` inside `watch_model`, where the model's script is
# `['{"order_id": "A1003", "amount": "fifteen"}', GOOD]`. The first reply is valid JSON. What
# rejects it, and what is the model told?

# %% [raw] tags=["teaching"]
# expect = """That repairing JSON is always safe. A reply that was cut off can be repaired into a
# valid, wrong amount, so mend punctuation and never values."""
# demo = """Take `strong` out of the list given to `read_refund`. After two simulated bad replies it
# returns `None`, for a person to deal with, and the assert on the models fails."""
#
# [[slide]]
# title = "Repair turns a cut-off 15 euros into a valid 1 (simulated)"
# cell = "import json_repair"
# code = ["BAD = {", "for name, text"]
#
# [[slide]]
# title = "parse_object refuses to guess a value"
# cell = '"not closed"):'
# code = ['with expect_error(ValueError, "not closed', 'with expect_error(ValueError, "no JSON']
# output = ["ValueError"]
#
# [[slide]]
# title = "A retry says what was wrong, and has a limit (simulated)"
# cell = "def read_refund"
# code = ["messages = [*PROMPT", "refund = read_refund"]
# output = ["cheap ", "strong "]

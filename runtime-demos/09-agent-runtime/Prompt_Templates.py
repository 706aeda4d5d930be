# %% [markdown]
# # A prompt made from parts
#
# The desk's system prompt began as one sentence. Now each shop wants its own wording, the prompt
# names the customer, and it carries the shop's policies. It is put together anew for every request,
# from pieces that different people wrote. **How do we build it so that nothing is left out by
# accident, and it never grows too long?**
#
# ## Filling a gap
#
# A **template** is text with gaps. In Jinja2, the usual library for this, a gap is written
# `{{ name }}`, and filling the gaps is called **rendering**.
#
# **Predict:** the template says `refund_limit`, and the code passes `limit`. What happens?

# %%
from jinja2 import Environment, StrictUndefined, UndefinedError

RULE = "Refund up to {{ refund_limit }} euros without asking."

prompt = Environment().from_string(RULE).render(limit=20)
print(prompt)

assert prompt == "Refund up to  euros without asking."

# %% [markdown]
# There is no error, and the model would be sent a refund rule with no limit in it. With
# `StrictUndefined`, a missing variable stops the request.

# %%
from graphcourse import expect_error

strict = Environment(undefined=StrictUndefined)

with expect_error(UndefinedError, "refund_limit"):
    strict.from_string(RULE).render(limit=20)

# %% [markdown]
# ## The customer's text
#
# A gap can hold any expression, so a template is a small program. Bob has changed the name in his
# profile. Here are two ways to get it into the prompt.
#
# **Predict:** Bob's name now holds `{{ 7 * 7 }}`. Is the prompt the same whether we paste the name
# in with an f-string or pass it to `render`?

# %%
name = "Bob {{ 7 * 7 }}"

pasted = strict.from_string(f"The customer is {name}.").render()
passed = strict.from_string("The customer is {{ name }}.").render(name=name)
print(pasted)
print(passed)

assert pasted == "The customer is Bob 49."
assert passed == "The customer is Bob {{ 7 * 7 }}."

# %% [markdown]
# The f-string made Bob's text part of the program, and our server ran it. Always pass a customer's
# text as a value. That stops Jinja2 from obeying it. The model still reads it, which is a problem
# for the [gates](Gates_Four.ipynb).
#
# ## One layout, several shops
#
# A template can mark named **blocks**. Another template `extends` it, and replaces only the blocks
# that differ. The reference runtime has a template called `base`, with five:
#
# | Block | Says | In `base` it holds |
# |---|---|---|
# | `role` | Who the model speaks as | Nothing |
# | `task` | What to do | The agent's own `system_prompt` |
# | `memory` | What is known already | Pieces that may be dropped (see below) |
# | `tools` | When to use a tool | Nothing |
# | `output_format` | How to answer | Nothing |
#
# Our `desk` extends `base`, and `teahouse` extends `desk`. `super()` is the parent's text.

# %%
TEMPLATES = {
    "desk": """{% extends "base" %}
        {% block role %}You work at a support desk. The customer is {{ name }}.{% endblock %}
        {% block tools %}Take facts about orders from {{ tools | join(", ") }}.{% endblock %}
        {% block output_format %}Answer in two sentences.{% endblock %}""",
    "teahouse": """{% extends "desk" %}
        {% block role %}{{ super() }} The shop sells tea.{% endblock %}""",
}

# %% [markdown]
# `PromptEngine` is [middleware](../07-runtime/Runtime_Middleware.ipynb) that renders a template,
# strictly, before each model call. `variables` gives it the values for that request, and the engine
# itself supplies `tools`, the names of the tools on offer.

# %%
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest
from langchain.tools import tool

from graphcourse import chat_model, watch_model
from graphcourse.agent_runtime import PromptEngine
from graphcourse.shop import Shop

shop = Shop()


@tool
def find_order(order_id: str) -> str:
    """Find one of the customer's orders."""
    return str(shop.order("teahouse", "bob", order_id))


def profile(request: ModelRequest) -> dict[str, str]:
    return {"name": request.runtime.context["name"]}


def first_request(**settings: Any) -> Any:
    engine = PromptEngine(TEMPLATES, use="teahouse", variables=profile, **settings)
    agent = create_agent(chat_model(), [find_order], system_prompt="Help out.", middleware=[engine])
    with watch_model() as seen:
        agent.invoke({"messages": "Hello"}, {"recursion_limit": 8}, context={"name": name})
    return seen[0]


# %%
sent = first_request()
print(sent.system)

assert "The customer is Bob {{ 7 * 7 }}. The shop sells tea." in sent.system
assert sent.system.endswith("from find_order.\n\nAnswer in two sentences.")

# %% [markdown]
# ## Too long
#
# Every token of the prompt is paid for on every call, so we set a **budget**: the most tokens it
# may have. `count_tokens` estimates them, as one for four characters, or one for each Chinese
# character. Suppose that three policies must fit in 55 tokens. The quick way is to cut the text.

# %%
from graphcourse.agent_runtime import count_tokens

policies = shop.policies("teahouse")
text = "\n".join(policies[title] for title in ("vouchers", "returns", "delivery"))

cut = text[: 55 * 4]
print(cut)

assert count_tokens(cut) <= 55 < count_tokens(text)
assert "We deliver" in cut and "not to lockers" not in cut

# %% [markdown]
# The delivery rule has lost its exception, while the vouchers, which matter least, are all there.
# Give each piece a **priority**, and drop whole pieces, lowest first.

# %%
from graphcourse.agent_runtime import Section

PRIORITIES = {"vouchers": 10, "returns": 30, "delivery": 20}
sections = [Section(policies[title], priority) for title, priority in PRIORITIES.items()]

kept = sorted(sections, key=lambda section: section.priority, reverse=True)
while sum(count_tokens(section.text) for section in kept) > 55:
    kept.pop()
print(*(section.text for section in kept), sep="\n")

assert [section.text for section in kept] == [policies["returns"], policies["delivery"]]

# %% [markdown]
# The engine does the same with the `sections` that you give it, and puts those that fit in the
# `memory` block. Its budget also covers the template's own words and the tools' schemas, and a
# tool has a priority too.
#
# **Predict:** the prompt has three policies with `PRIORITIES`, and a tool with the default
# priority of 100. As the budget shrinks, in which order do they go?

# %%
left = {}
for budget in (170, 140, 120, 100, 50):
    sent = first_request(sections=lambda request: sections, budget=budget)
    left[budget] = [title for title in PRIORITIES if policies[title] in sent.system]
    left[budget] += sent.tools
    print(f"{budget:3} tokens:", left[budget])
    assert "Help out." in sent.system

assert list(left.values()) == [
    ["vouchers", "returns", "delivery", "find_order"],
    ["returns", "delivery", "find_order"],
    ["returns", "find_order"],
    ["find_order"],
    [],
]

# %% [markdown]
# Vouchers go first, then delivery, returns and the tool. The instructions are never dropped. If
# they do not fit by themselves, the engine raises an error and sends nothing.

# %%
with expect_error(ValueError, "alone has"):
    first_request(budget=20)

# %% [markdown]
# ## Remember
#
# - Render strictly, so that a missing variable is an error and not a gap.
# - A customer's text is a value. Never paste it into the template's source.
# - Keep what is shared in one template, and replace blocks in the others.
# - Fit a budget by dropping whole pieces by priority. A rule that is cut short says something else.
#
# **Try it:** call `first_request(sections=lambda request: sections, budget=120,
# tool_priorities={"find_order": 5})` and print its `tools` and `system`. What goes first now, and
# what does that do to the sentence in the `tools` block?

# %% [raw] tags=["teaching"]
# expect = """That a misspelt template variable raises an error. By default Jinja2 leaves a gap and
# says nothing."""
# demo = """Add `tool_priorities={"find_order": 5}` to the call in the loop over budgets. The tool
# now goes first, before any policy, and the last assert fails."""
#
# [[slide]]
# title = "By default, a missing variable leaves a gap and no error"
# cell = "RULE = "
# note = "The cure is `Environment(undefined=StrictUndefined)`, which raises `UndefinedError`."
#
# [[slide]]
# title = "Text pasted into a template is run. Pass it as a value"
# cell = "pasted ="
#
# [[slide]]
# title = "Cutting to a token budget loses a rule's exception"
# cell = "cut = text"
# code = ["text = ", "cut = text", "print(cut)"]
# note = 'The policy ends "and the UK, but not to lockers".'
#
# [[slide]]
# title = "The engine drops whole pieces, lowest priority first"
# cell = "left = {}"
# code = ["PRIORITIES = ", "sections = [", "sent = first_request"]

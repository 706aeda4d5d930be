# %% [markdown]
# # Send, Command and context
#
# So far you have drawn every branch before the run began, and each run went from input to result in
# one go. A real support desk is less tidy. The amount of work depends on the order, each shop has
# its own database, and some answers have to wait for a manager.
#
# **You will learn** to run a node once for each item of a list, to route from inside a node, and to
# give a run its database and keys. Then you will watch a run, save it, pause it for a person and
# put one graph inside another.
#
# **You need** chapters 1 to 5, above all [reducers](02-state.ipynb),
# [steps](03-supersteps.ipynb) and [conditional edges](05-edges.ipynb).
#
# **Time:** about two hours with the eight lessons. The first three make a good first sitting.
#
# ## A product recall
#
# A supplier reports that a kettle can overheat. Every customer who bought one must get a letter.
# There may be none or hundreds, and each shop on the marketplace has its own list of sales. **How
# can one graph do this for any product and any shop?**
#
# Three ideas share the job, and you glimpsed the first two in chapter 4. This example is a
# preview: follow its outline now, and read it again after lesson 3, when you have met each of them
# alone.
#
# - The **context** is what the caller gives a run to work with. Here it is the shop.
# - A **Command** is a return value that both updates the state and says where to go next.
# - A **Send** asks for one run of a node, with an argument of its own.

# %%
import operator
from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, Send

from graphcourse import draw, trace


@dataclass(frozen=True)
class Shop:
    name: str
    sales: dict[str, list[str]]  # what each customer bought


class Recall(TypedDict, total=False):
    product: str
    affected: int
    letters: Annotated[list[str], operator.add]


class Letter(TypedDict):
    customer: str
    product: str


# %% [markdown]
# `find_buyers` reads the sales from the context. With no buyers, its Command ends the run.
# Otherwise it goes to one Send for each buyer. The return annotation lists where it may go, and
# `"__end__"` is the value of `END`.


# %%
def find_buyers(
    state: Recall, runtime: Runtime[Shop]
) -> Command[Literal["write_letter", "__end__"]]:
    product = state["product"]
    buyers = [name for name, bought in runtime.context.sales.items() if product in bought]
    if not buyers:
        return Command(update={"affected": 0}, goto=END)
    sends = [Send("write_letter", {"customer": name, "product": product}) for name in buyers]
    return Command(update={"affected": len(buyers)}, goto=sends)


def write_letter(job: Letter, runtime: Runtime[Shop]) -> Recall:
    shop = runtime.context.name
    return {"letters": [f"{job['customer']}, please return your {job['product']} to the {shop}."]}


builder = StateGraph(Recall, context_schema=Shop)
builder.add_node(find_buyers)
builder.add_node(write_letter)
builder.add_edge(START, "find_buyers")
graph = builder.compile()

draw(graph)

# %% [markdown]
# We added no edge out of `find_buyers`. The arrows come from its return annotation.
#
# **Predict:** the graph has one node called `write_letter`. When the teahouse recalls its kettles,
# how often does that node run, and in how many steps?

# %%
teahouse = Shop("teahouse", {"Alice": ["kettle", "cups"], "Bob": ["tea"], "Chen": ["kettle"]})

run = trace(graph, {"product": "kettle"}, context=teahouse)
run.show()

assert run.steps == [["find_buyers"], ["write_letter", "write_letter"]]
assert run.result["letters"] == [
    "Alice, please return your kettle to the teahouse.",
    "Chen, please return your kettle to the teahouse.",
]
assert sorted(run.result) == ["affected", "letters", "product"]

# %% [markdown]
# Twice, both in step 2, and the reducer gathered the letters. The shop's list of sales is not in
# the result, because it was never in the state.
#
# Now give the same graph the same input, for another shop.

# %%
bikeshop = Shop("bikeshop", {"Bob": ["bell", "pump"]})

run = trace(graph, {"product": "kettle"}, context=bikeshop)
print(run.path, run.result)

assert run.path == ["find_buyers"]
assert run.result["affected"] == 0

# %% [markdown]
# No buyers, so the Command ended the run. The context supplied the data, the Command chose the way,
# and the Sends set the amount of work.
#
# ## Lessons
#
# 1. [One worker for each item](../06-specialApi/SendDemo.ipynb): Send and map-reduce.
# 2. [Writing and routing in one move](../06-specialApi/CommandDemo.ipynb): Command, compared with
#    a conditional edge.
# 3. [Keys, databases and saved state](../06-specialApi/RuntimeContextDemo.ipynb): where a shop's
#    model, key and database belong.
# 4. [Watching a run as it happens](../06-specialApi/StreamDemo.ipynb): five ways to stream.
# 5. [Remembering between runs](../06-specialApi/CheckpointDemo.ipynb): checkpoints and threads.
# 6. [Pausing for a person](../06-specialApi/InterruptDemo.ipynb): asking for approval, and
#    resuming.
# 7. [A graph inside a graph](../06-specialApi/SubgraphDemo.ipynb): subgraphs and what they share.
# 8. [Sorting a message and answering all of it](../06-specialApi/TriageWorkflow.ipynb): structured
#    output, in a whole workflow.
#
# Do the lessons now, then come back for the table and the questions.
#
# ## Which to use
#
# | You want to | Use | Watch for |
# |---|---|---|
# | Run the same branches every time | Plain edges | How they join |
# | Choose a way from what is in the state | A conditional edge | The spelling of labels |
# | Write and route in one decision | `Command(update=, goto=)` | The node's edges |
# | Run a node once for each item | `Send` | What a worker is given |
# | Give a run a database, a key or a user | `context=` | Passing it with every run |
# | Show progress or tokens | `stream(version="v2")` | Who reads the stream |
# | Keep the state between runs | A checkpointer and a `thread_id` | What gets stored |
# | Wait for a person | `interrupt` and `Command(resume=)` | What else the node does |
# | Reuse a whole graph | A subgraph | The keys that both graphs have |
# | Route on a model's judgement | Structured output | The shape of the answer |

# %% [markdown] tags=["quiz"]
# ## Review questions

# %% [markdown]
# ## Summary
#
# - Sends let the data decide how many times a node runs. The results are merged in the order of
#   sending.
# - A Command writes and routes at once. Its `goto` adds to the node's edges.
# - State is what a run works on, and is returned, streamed and saved. Context is what it works
#   with, and is passed anew each time.
# - A stream shows a run while it happens. A checkpointer lets a thread go on later, which is what
#   makes an interrupt possible.
# - A subgraph is one step of its parent, and shares the keys that have the same name.
#
# ## Next
#
# In [chapter 7](07-runtime.ipynb), the `runtime` that you have used in nodes reaches an agent's
# tools, so that a tool knows who is signed in without asking the model.

# %% [raw] tags=["teaching"]
# expect = """That one box in the picture means one run of that node. Each Send starts a run of its
# own, all in the same step."""
# demo = """Add `"kettle"` to what Bob bought at the teahouse, and trace it again. There are three
# letters and still two steps. The asserts, which expect two letters, fail."""
#
# [[slide]]
# title = "One node reads the context, writes and routes"
# cell = "def find_buyers"
# code = ["buyers = [", "if not buyers", "sends = [", "goto=sends"]
# output = []
# note = """These lines are from the node `find_buyers`, and are a preview. Point out
# `runtime.context`, `Command` and `Send`, and leave the details to the first three lessons."""
#
# [[slide]]
# title = "The node's Command needs no edge to follow"
# cell = "def find_buyers"
# code = [
#     "builder = StateGraph",
#     "add_node(find_buyers",
#     "add_node(write_letter",
#     "builder.add_edge",
# ]
#
# [[slide]]
# title = "Two buyers make two letters, in one step"
# cell = "teahouse = Shop"
# code = ["teahouse =", "run = trace"]
#
# [[slide]]
# title = "The same input takes another path for another shop"
# cell = "bikeshop = Shop"

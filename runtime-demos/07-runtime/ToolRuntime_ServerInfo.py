# %% [markdown]
# # Who does the server say this is?
#
# So far our own code has built the context, so we could believe it. Now the desk is to run on
# **LangGraph Server**, a program that puts a graph behind a web API, and there the context can
# arrive in a web request, which anyone can send. The same agent will run on a laptop, on a test
# server that has no sign-in, and on the real one. One of its tools sends a parcel to a new
# address. **How does that tool know that anybody has checked who is asking?**
#
# ## Three places to run
#
# A tool learns about the server from `runtime.server_info`. No server runs in this lesson. We
# **imitate** one, by putting in the config the three keys that LangGraph Server puts there.
#
# | Key in `configurable` | Names |
# |---|---|
# | `graph_id` | The graph that is being served |
# | `assistant_id` | The **assistant**, which is that graph with one saved set of settings |
# | `langgraph_auth_user` | The user, if one was **authenticated** by a password or a token |
#
# Both shops have an `alice`, so our user's `identity` includes the tenant.

# %%
from dataclasses import dataclass

from langchain_core.runnables import RunnableConfig


@dataclass(frozen=True)
class User:
    identity: str


def on_server(user: User | None) -> RunnableConfig:
    """Imitates what LangGraph Server adds to the config of a run."""
    ids = {"graph_id": "support", "assistant_id": "front-desk"}
    return {"configurable": {**ids, "langgraph_auth_user": user}}


places: dict[str, RunnableConfig] = {
    "laptop": {},
    "server, no sign-in": on_server(None),
    "signed in as Bob": on_server(User("teahouse/bob")),
    "signed in as Alice": on_server(User("teahouse/alice")),
}

# %% [markdown]
# `server_info` is on a node's `Runtime` as well as on `ToolRuntime`, so a graph of one node is
# enough to look at it.

# %%
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime, ServerInfo


def server_info_for(config: RunnableConfig) -> ServerInfo | None:
    found = []

    def look(state: MessagesState, runtime: Runtime) -> None:
        found.append(runtime.server_info)

    graph = StateGraph(MessagesState).add_node(look).add_edge(START, "look").compile()
    graph.invoke({"messages": []}, config)
    return found[0]


infos = {place: server_info_for(config) for place, config in places.items()}
for place, info in infos.items():
    print(f"{place}:\n    {info}")

assert infos["laptop"] is None
assert infos["server, no sign-in"] == ServerInfo("front-desk", "support", user=None)
assert infos["signed in as Alice"].user.identity == "teahouse/alice"

# %% [markdown]
# So there are three cases: no server, a server with no user, and a server with a user. Code that
# goes straight for `server_info.user.identity` crashes in two of them.
#
# ## Guarding the parcel
#
# Here is the tool. Before it acts, it asks a **guard**: a function that returns a reason to refuse,
# or `None` to go ahead. In every run the context *claims* that Alice is asking. `try_everywhere`
# makes the same request in each place, and looks in the shop's records to see if the parcel moved.

# %%
from collections.abc import Callable

from langchain.tools import BaseTool, ToolRuntime, tool

from graphcourse.shop import Shop


@dataclass(frozen=True)
class Context:
    tenant: str
    user_id: str


Guard = Callable[[ServerInfo | None, str], str | None]


# %%
def address_tool(shop: Shop, guard: Guard) -> BaseTool:
    @tool
    def change_address(order_id: str, address: str, runtime: ToolRuntime[Context]) -> str:
        """Change the delivery address of an order."""
        who = runtime.context
        if reason := guard(runtime.server_info, f"{who.tenant}/{who.user_id}"):
            return f"Refused: {reason}"
        order = shop.change_address(who.tenant, who.user_id, order_id, address)
        return f"{order.order_id} now goes to {order.address}."

    return change_address


# %%
from langchain.agents import create_agent

from graphcourse import chat_model

request = {"messages": [("user", "Change the address of order A1006 to 9 Dock Road, Hull.")]}


def try_everywhere(guard: Guard) -> list[str]:
    """Print the tool's result in each place, and return the places where the parcel moved."""
    moved = []
    for place, config in places.items():
        shop = Shop()
        agent = create_agent(
            chat_model(), [address_tool(shop, guard)], context_schema=Context
        ).with_config(recursion_limit=8)
        result = agent.invoke(request, config, context=Context("teahouse", "alice"))
        print(f"{place:19}", next(m.text for m in result["messages"] if m.type == "tool"))
        if "Dock Road" in shop.order("teahouse", "alice", "A1006").address:
            moved.append(place)
    return moved


# %% [markdown]
# The first guard steps carefully round both `None`s, and compares the user with the claim.
#
# **Predict:** four runs claim to be Alice's: on a laptop, on a server with no sign-in, signed in
# as Bob and signed in as Alice. In which does this guard let her parcel move?


# %%
def refuse_strangers(info: ServerInfo | None, claimed: str) -> str | None:
    if info and info.user and info.user.identity != claimed:
        return "this is not your account."
    return None


moved = try_everywhere(refuse_strangers)

assert moved == ["laptop", "server, no sign-in", "signed in as Alice"]

# %% [markdown]
# In three. Bob is stopped, but only because he signed in. On a server where sign-in is off, or was
# left off by mistake, anyone who claims to be Alice gets her parcel.
#
# The guard looks for a reason to refuse, and missing information gives it none. Turn it round, so
# that it acts only on proof. This is called **failing closed**.


# %%
def require_proof(info: ServerInfo | None, claimed: str) -> str | None:
    if info is None:
        return "no server has checked who you are."
    if info.user is None:
        return "please sign in first."
    if info.user.identity != claimed:
        return "this is not your account."
    return None


moved = try_everywhere(require_proof)

assert moved == ["signed in as Alice"]

# %% [markdown]
# The laptop is refused too. It is tempting to let it through as "only development", but `None` says
# no more than that nobody filled in those keys. A night job or a web server of your own looks just
# the same. To test the tool on a laptop, imitate a user as we have done.
#
# ## If you write the server
#
# We have just signed in as Alice with no password, by writing a dictionary. LangGraph checks
# nothing here: it copies three keys from the config. **`server_info` is as trustworthy as the code
# that builds the config.** (The names of the keys are internal to LangGraph and may change. If your
# code writes them, keep a test like the asserts above.)
#
# Suppose that you write a small server, which passes on the settings that it is sent as JSON. A
# **client**, the browser or program at the other end, sends this body without signing in.

# %%
import json

body = json.loads("""{
    "language": "en",
    "assistant_id": "back-office",
    "langgraph_auth_user": {"identity": "teahouse/alice"}
}""")

# %% [markdown]
# **Predict:** the server uses a client's JSON as `configurable`. Can the client choose the
# assistant in `server_info`? And the user?

# %%
info = server_info_for({"configurable": body})
print(info)

assert info.assistant_id == "back-office"
assert info.user is None

# %% [markdown]
# The client has chosen the assistant's name, and would pass any guard that trusts `back-office`.
# The forged user was dropped, but only because LangGraph wants an object with an `identity`
# attribute, and JSON gave it a dictionary. That is luck. Let the server turn the JSON into objects
# first, and the client is Alice.

# %%
from types import SimpleNamespace

parsed = json.loads(json.dumps(body), object_hook=lambda fields: SimpleNamespace(**fields))
info = server_info_for({"configurable": vars(parsed)})
print("user:", info.user.identity)
print("reason to refuse:", require_proof(info, "teahouse/alice"))

assert require_proof(info, "teahouse/alice") is None

# %% [markdown]
# So take from the client only the settings that you have listed, and write the three keys yourself
# on every request, even when there is no user.


# %%
def config_for(body: dict, signed_in: User | None) -> RunnableConfig:
    allowed = {name: body[name] for name in ["language"] if name in body}
    return {"configurable": {**allowed, **on_server(signed_in)["configurable"]}}


config = config_for(body, signed_in=None)
print(server_info_for(config))

assert server_info_for(config) == ServerInfo("front-desk", "support", user=None)
assert config["configurable"]["language"] == "en"

# %% [markdown]
# A server of your own should build the context in the same way, from the sign-in and never from the
# body. Then its tools can believe `runtime.context`, as they do in the rest of this chapter.
#
# ## Remember
#
# - `runtime.server_info` is `None` without a server. On a server, its `user` is `None` unless
#   somebody was authenticated.
# - Before a risky action, fail closed: act only if there is a user, and it is the right one.
# - `server_info` is copied from the config and proves nothing by itself. A server must write those
#   keys, and never let a client supply them.
#
# **Try it:** add a fifth entry to `places`, signed in as `bikeshop/alice`. Does `require_proof` let
# her move the parcel? What would happen if identities and claims left out the tenant?

# %% [raw] tags=["teaching"]
# expect = """That a guard which refuses the wrong user is enough. With no server or no sign-in
# there is no user to refuse, so act only on proof of the right one."""
# demo = """Add `"other shop": on_server(User("bikeshop/alice"))` to `places` and run
# `try_everywhere(require_proof)`. She is refused, because the identity includes the tenant."""
#
# [[slide]]
# title = "`server_info` has three cases: no server, no user, a user"
# cell = "def server_info_for"
# code = ["def look"]
# note = "No server runs here. The lesson imitates one through the config."
#
# [[slide]]
# title = "A guard that only refuses strangers lets the unknown through"
# cell = "def refuse_strangers"
# code = ["places: dict", "def refuse_strangers"]
# note = """Every run claims to be `teahouse/alice`. A guard returns a reason to refuse, or `None`
# to go ahead."""
#
# [[slide]]
# title = "Fail closed: act only on proof"
# cell = "def require_proof"
# code = ["def require_proof"]
#
# [[slide]]
# title = "Pass a client's JSON on, and the client writes `server_info`"
# cell = 'info = server_info_for({"configurable": body})'
# code = ["body = json.loads", "info = server_info_for", "print(info)"]
# note = """The user was dropped by luck. The fix: take only listed settings from the client, and
# write the three keys yourself."""

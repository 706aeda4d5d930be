"""Fix it: passwords in the backup

Mechanics ask an agent what the parts supplier has in stock, and each signs in to the supplier with
a password of their own. Someone has searched a backup of the conversations and found the passwords
in it, the mistyped ones too. Run this file to repeat the search.

Keep every password out of the checkpoints, and out of what the model is sent. All else stays:

- `make_agent(model, supplier, checkpointer)` makes one agent, which serves several mechanics at
  the same time. `ask(agent, thread_id, password, text)` runs a turn and returns the reply.
- The tool `check_stock` calls `supplier(part, password)` with the password of that turn. It returns
  "4 in stock.", say, or text that starts with "Sign-in failed" if the supplier refuses.
- A thread remembers its earlier messages.

Leave `demo_supplier` alone: it imitates another company's code, and the check brings its own.
"""

# solution:
from collections.abc import Callable
from dataclasses import dataclass, field

# starter:
# from collections.abc import Callable
#
# end
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph

from graphcourse import Call, chat_model


# solution:
# Strings in `configurable` are copied into each checkpoint's metadata. The context is never saved,
# and unlike a global variable it belongs to one run.
@dataclass(frozen=True)
class Context:
    password: str = field(repr=False)


def make_agent(
    model: BaseChatModel, supplier: Callable[[str, str], int], checkpointer: BaseCheckpointSaver
) -> CompiledStateGraph:
    @tool
    def check_stock(part: str, runtime: ToolRuntime[Context]) -> str:
        """Ask the supplier how many of a part are in stock."""
        try:
            return f"{supplier(part, runtime.context.password)} in stock."
        except PermissionError:
            # The second leak: the supplier's error quotes the password. A tool's result is a
            # message, so it is saved and sent to the model. Use words of your own.
            return "Sign-in failed. Ask the mechanic to check the password."

    agent = create_agent(model, [check_stock], context_schema=Context, checkpointer=checkpointer)
    return agent.with_config(recursion_limit=8)


def ask(agent: CompiledStateGraph, thread_id: str, password: str, text: str) -> str:
    config = {"configurable": {"thread_id": thread_id}}
    result = agent.invoke({"messages": [("user", text)]}, config, context=Context(password))
    return result["messages"][-1].text


# starter:
# def make_agent(
#     model: BaseChatModel, supplier: Callable[[str, str], int], checkpointer: BaseCheckpointSaver
# ) -> CompiledStateGraph:
#     @tool
#     def check_stock(part: str, runtime: ToolRuntime[None]) -> str:
#         """Ask the supplier how many of a part are in stock."""
#         try:
#             return f"{supplier(part, runtime.config['configurable']['login'])} in stock."
#         except PermissionError as error:
#             return f"Sign-in failed: {error}"
#
#     agent = create_agent(model, [check_stock], checkpointer=checkpointer)
#     return agent.with_config(recursion_limit=8)
#
#
# def ask(agent: CompiledStateGraph, thread_id: str, password: str, text: str) -> str:
#     config = {"configurable": {"thread_id": thread_id, "login": password}}
#     result = agent.invoke({"messages": [("user", text)]}, config)
#     return result["messages"][-1].text
#
#
# end
def demo_supplier(part: str, password: str) -> int:
    if password != "made-up-spoke":
        raise PermissionError(f"401 for /stock/{part}?login={password}")
    return 4


if __name__ == "__main__":
    for password in ("made-up-spoke", "made-up-spike"):
        saver = InMemorySaver()
        model = chat_model(script=[Call("check_stock", {"part": "chain"})])
        print(ask(make_agent(model, demo_supplier, saver), "job-1", password, "Any chains?"))
        print("  password in the checkpoints:", password in str(list(saver.list(None))))

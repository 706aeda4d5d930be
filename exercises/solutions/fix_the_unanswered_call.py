"""Fix it: the agent that fails on some questions

`make_agent(model)` builds an agent that answers questions about stock. "How many teapots are
left?" works. But the model's server refuses the conversation, with error 400, when a customer asks
about teapots and cups at once, or about something that the shop does not sell.

Make the agent finish all of these conversations, with the model having the last word. Before it
answers, the model must be given the result of every look-up that it asked for. For an item that is
not sold, the result must include the tool's own explanation, such as "We do not sell kettles."

Leave the model's messages as they are. The check passes in a model with a script.
"""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import tools_condition

from graphcourse import Call, chat_model, trace

STOCK = {"teapots": 4, "cups": 31, "trays": 0}


@tool
def count_stock(item: str) -> str:
    """Say how many of an item are in stock."""
    if item not in STOCK:
        raise ValueError(f"We do not sell {item}.")
    return f"{STOCK[item]} {item} in stock"


def look_up(state: MessagesState) -> MessagesState:
    # solution:
    # The server wants a ToolMessage for every call, with that call's id. There were two ways to
    # miss one: only the first call of a message was run, and a call that failed got no answer.
    results = []
    for call in state["messages"][-1].tool_calls:
        try:
            output = count_stock.invoke(call["args"])
        except ValueError as error:
            # A failure is a result too. The model needs it to tell the customer what is wrong.
            output = str(error)
        results.append(ToolMessage(output, tool_call_id=call["id"]))
    return {"messages": results}
    # starter:
    # call = state["messages"][-1].tool_calls[0]
    # try:
    #     output = count_stock.invoke(call["args"])
    # except ValueError:
    #     return {"messages": []}
    # return {"messages": [ToolMessage(output, tool_call_id=call["id"])]}
    # end


def make_agent(model: BaseChatModel) -> CompiledStateGraph:
    def call_model(state: MessagesState) -> MessagesState:
        return {"messages": [model.bind_tools([count_stock]).invoke(state["messages"])]}

    builder = StateGraph(MessagesState)
    builder.add_node("model", call_model)
    builder.add_node("tools", look_up)
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_edge("tools", "model")
    return builder.compile().with_config(recursion_limit=12)


if __name__ == "__main__":
    both = [Call("count_stock", {"item": "teapots"}), Call("count_stock", {"item": "cups"})]
    agent = make_agent(chat_model(script=[both, "We have both."]))
    trace(agent, {"messages": [HumanMessage("Do you have teapots and cups?")]}).show()

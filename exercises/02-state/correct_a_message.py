"""Write it: correct a message

The desk has told a customer something wrong, perhaps more than once. Make `graph` put the
conversation right. Its input has `messages`, the `wrong` text and the `right` text.

- In every message from the desk (an `AIMessage`), replace the wrong text with the right text. The
  message keeps its place, its role and its id.
- Leave all other messages alone, even if they contain the wrong text.
- If you corrected anything, add one `AIMessage` at the end: "Correction: RIGHT, not WRONG.", with
  the two texts filled in. If there was nothing to correct, add nothing.

For example, with "wrong": "Monday" and "right": "Friday":

    before                            after
    human: Will it come on Monday?    human: Will it come on Monday?
    ai: Yes, on Monday.               ai: Yes, on Friday.
    human: Thanks.                    human: Thanks.
                                      ai: Correction: Friday, not Monday.
"""

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

from graphcourse import trace


class Chat(MessagesState):
    wrong: str
    right: str


def correct(state: Chat) -> dict:
    return {}  # Start here: find the desk's messages in state["messages"].


builder = StateGraph(Chat)
builder.add_node(correct)
builder.add_edge(START, "correct")
graph = builder.compile()

if __name__ == "__main__":
    messages = [
        HumanMessage("Will it come on Monday?"),
        AIMessage("Yes, on Monday."),
        HumanMessage("Thanks."),
    ]
    run = trace(graph, {"messages": messages, "wrong": "Monday", "right": "Friday"})
    for message in run.result["messages"]:
        print(f"{message.type}: {message.text}")

"""Fix it: the forgetful desk

One help desk serves several shops. Its web server makes one `Desk`, and calls
`desk.reply(shop, customer, text)` for each message that comes in.

Alice writes "My order is A1001.", and then "Which order is mine?". The second time, the model is
sent the question alone, as if she had never written before.

Fix `Desk`, so that `reply` returns the model's answer and:

- The model is sent the whole conversation so far, in order, with each message once.
- It is sent nothing from any other conversation. A conversation is one customer at one shop: the
  teahouse's "alice" and the bikeshop's "alice" are different people.
"""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from graphcourse import chat_model, watch_model


class Desk:
    def __init__(self, model: BaseChatModel) -> None:
        def answer(state: MessagesState) -> MessagesState:
            return {"messages": [model.invoke(state["messages"])]}

        self.builder = StateGraph(MessagesState)
        self.builder.add_node(answer)
        self.builder.add_edge(START, "answer")
        # solution:
        # The conversations are inside the saver. Each message used to get a new, empty one, so
        # the thread was never found again. One saver has to last as long as the desk.
        self.graph = self.builder.compile(checkpointer=InMemorySaver())
        # end

    def reply(self, shop: str, customer: str, text: str) -> str:
        # solution:
        # Forgetting hid a second mistake: with the customer alone as its id, two people of the
        # same name would share a thread. The id needs all that tells conversations apart.
        config = {"configurable": {"thread_id": f"{shop}/{customer}"}}
        result = self.graph.invoke({"messages": [HumanMessage(text)]}, config)
        # starter:
        # graph = self.builder.compile(checkpointer=InMemorySaver())
        # config = {"configurable": {"thread_id": customer}}
        # result = graph.invoke({"messages": [HumanMessage(text)]}, config)
        # end
        return result["messages"][-1].text


if __name__ == "__main__":
    desk = Desk(chat_model())
    with watch_model() as seen:  # a course helper: it records what the model is sent
        desk.reply("teahouse", "alice", "My order is A1001.")
        desk.reply("teahouse", "alice", "Which order is mine?")
    seen.show()

"""Fix it: the review that changed on the way

The agent drafts replies to customers' reviews. Each run is passed a `Context` with the shop's name
and one review. Bob wrote "I give it {{ 2 + 3 }} stars", and the model was sent "I give it 5 stars".
Chen wrote "Sad tea {#", and the run crashed.

Mend `make_agent(model, style)`, so that in the system prompt:

- The review appears exactly as it was written, whatever characters it holds.
- `style` appears with its gaps filled. It is a Jinja2 template that the shop's own staff write, and
  it may use `shop` and `voucher`. "Sign as {{ shop | upper }}." becomes "Sign as TEAHOUSE."

A style that uses any other variable must still stop the run with an `UndefinedError`.
"""

from dataclasses import dataclass

from jinja2 import Environment, StrictUndefined
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, dynamic_prompt
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

from graphcourse import chat_model, watch_model

LAYOUT = "Draft a reply to a review of {{ shop }}.\n{{ style }}\nThe review:\n{{ review }}"
VOUCHER = "SORRY10"
jinja = Environment(undefined=StrictUndefined)


@dataclass(frozen=True)
class Context:
    shop: str
    review: str


def render(template: str, **values: str) -> str:
    return jinja.from_string(template).render(values)


def make_agent(model: BaseChatModel, style: str) -> CompiledStateGraph:
    @dynamic_prompt
    def prompt(request: ModelRequest) -> str:
        shop, review = request.runtime.context.shop, request.runtime.context.review
        text = render(LAYOUT, shop=shop, style=style, review=review)
        return render(text, shop=shop, voucher=VOUCHER)

    agent = create_agent(model, middleware=[prompt], context_schema=Context)
    return agent.with_config(recursion_limit=4)


if __name__ == "__main__":
    agent = make_agent(chat_model(script=["Thank you."]), "Sign as {{ shop | upper }}.")
    bob = Context("teahouse", "I give it {{ 2 + 3 }} stars")
    with watch_model() as seen:
        agent.invoke({"messages": [("user", "Draft the reply.")]}, context=bob)
    print(seen[0].system)

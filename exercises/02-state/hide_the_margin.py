"""Write it: hide the margin

`graph` quotes a price: what the goods cost the shop, plus a margin of 50 per cent. It was written
for staff. Now a public web page will pass a customer's form straight to it, and show the result.
Write the schemas that make this safe. The two nodes need no change.

- The result has the keys `item` and `price`, and no others.
- A caller can set `item` and `quantity`. Any other key, such as `margin_percent`, is ignored.
- Forms send text, so a quantity of "3" counts as 3. With no quantity, it is 1.
- A quantity that is below 1, or is not a whole number, ends the run with Pydantic's
  `ValidationError`.

For example, {"item": "cup", "quantity": "3", "margin_percent": 0} gives
{"item": "cup", "price": 18}.
"""

from dataclasses import dataclass

from langgraph.graph import START, StateGraph

from graphcourse import trace

COSTS = {"teapot": 20, "cup": 4}


@dataclass
class Quote:
    item: str
    quantity: int = 1
    margin_percent: int = 50
    cost: int = 0
    price: int = 0


def find_cost(state: Quote) -> dict:
    return {"cost": COSTS[state.item] * state.quantity}


def add_margin(state: Quote) -> dict:
    return {"price": state.cost * (100 + state.margin_percent) // 100}


builder = StateGraph(Quote)
builder.add_sequence([find_cost, add_margin])
builder.add_edge(START, "find_cost")
graph = builder.compile()

if __name__ == "__main__":
    run = trace(graph, {"item": "cup", "quantity": 3, "margin_percent": 0})
    run.show()
    print("The customer sees:", run.result)

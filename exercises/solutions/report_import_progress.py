"""Write it: how far has the import got?

The owner asks the agent to import a supplier's price list. Saving a row is slow, and the page shows
nothing until the end. The tool `import_prices` already does the import. Add the reporting.

1. As soon as it has dealt with a row, saved or skipped, the tool sends the caller an event on the
   `custom` stream: `{"file": "spring.csv", "done": 1, "of": 4}`. The model is not sent these.
2. The model must learn which rows were skipped, counting from 1. The tool returns "Saved 3 of 4."
   with " Skipped rows: 2." after it, or " Skipped rows: 1, 3." for several, or nothing for none.
3. `progress(agent, text)` sends `text` to the agent as the user's message. It yields a line for
   each event as that arrives: "spring.csv 25%", then "spring.csv 50%" and so on, rounded down.

An error from `save` still ends the run. Keep `make_agent(model, files, save)` and the tool's
parameter `file_name`. The agent has no context.
"""

from collections.abc import Callable, Iterator

# solution:
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langgraph.graph.state import CompiledStateGraph

# starter:
# from langchain.agents import create_agent
# from langchain.tools import tool
# from langchain_core.language_models import BaseChatModel
# from langgraph.graph.state import CompiledStateGraph
#
# end
from graphcourse import Call, chat_model


def make_agent(
    model: BaseChatModel, files: dict[str, list[str]], save: Callable[[str, int], None]
) -> CompiledStateGraph:
    # solution:
    @tool
    def import_prices(file_name: str, runtime: ToolRuntime[None]) -> str:
        """Import a supplier's price list."""
        rows, skipped = files[file_name], []
        for number, row in enumerate(rows, start=1):
            item, _, price = row.partition(",")
            if price.isdecimal():
                save(item, int(price))
            else:
                skipped.append(str(number))
            # Outside the `if`, or a file that ends in a bad row would never reach 100%. The name
            # is in the event because two imports that run side by side share one stream.
            runtime.stream_writer({"file": file_name, "done": number, "of": len(rows)})
        # The model never sees the stream, so what it must tell the owner goes in the result.
        result = f"Saved {len(rows) - len(skipped)} of {len(rows)}."
        return f"{result} Skipped rows: {', '.join(skipped)}." if skipped else result

    # starter:
    # @tool
    # def import_prices(file_name: str) -> str:
    #     """Import a supplier's price list."""
    #     for row in files[file_name]:
    #         item, _, price = row.partition(",")
    #         if price.isdecimal():
    #             save(item, int(price))
    #     return "Finished."
    #
    # end
    return create_agent(model, [import_prices]).with_config(recursion_limit=8)


def progress(agent: CompiledStateGraph, text: str) -> Iterator[str]:
    # solution:
    # `invoke` would drop the events. Yielding inside the loop hands each one on as it arrives.
    for part in agent.stream({"messages": [("user", text)]}, stream_mode="custom", version="v2"):
        event = part["data"]
        yield f"{event['file']} {100 * event['done'] // event['of']}%"
    # starter:
    # yield "Not written yet."
    # end


if __name__ == "__main__":
    files = {"spring.csv": ["teapot,30", "kettle,ask us", "tray,42", "cups,24"]}
    model = chat_model(script=[Call("import_prices", {"file_name": "spring.csv"}), "Imported."])
    agent = make_agent(model, files, save=lambda item, price: None)
    for line in progress(agent, "Import spring.csv."):
        print(line)

"""An in-process stand-in for the chat completions API. It follows rules; it is no language model.

Start at `server`, which speaks HTTP, and `answer`, which decides what to say.
"""

"""The entries of a script: replies and faults that a lesson fixes in advance."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Call:
    """A tool call. A str as `arguments` is sent as it is, even if it is not JSON."""

    name: str
    arguments: Mapping[str, Any] | str = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"Call takes the tool's name as a str, not {type(self.name).__name__}.")
        if not isinstance(self.arguments, Mapping | str):
            raise TypeError(f"Call takes its arguments as a dict or a str, not {self.arguments!r}.")
        self.as_json()  # fail here, not in the middle of a run

    def as_json(self) -> str:
        if isinstance(self.arguments, str):
            return self.arguments
        return json.dumps(dict(self.arguments), ensure_ascii=False)


@dataclass(frozen=True)
class Fault:
    """A failed request: an HTTP status, "timeout" or "connection"."""

    status: int | Literal["timeout", "connection"]

    def __post_init__(self) -> None:
        if self.status not in ("timeout", "connection", *range(400, 600)):
            raise ValueError(
                'Fault takes a status from 400 to 599, "timeout" or "connection", '
                f"not {self.status!r}."
            )


Reply = str | list[Call]
Entry = Reply | Call | Fault


def read_script(script: Iterable[Entry]) -> list[Reply | Fault]:
    if isinstance(script, str | Mapping) or not isinstance(script, Iterable):
        raise TypeError(f"script must be a list, such as script=[{script!r}].")
    entries: list[Reply | Fault] = []
    for index, entry in enumerate(script):
        if isinstance(entry, str | Fault):
            entries.append(entry)
        elif isinstance(entry, Call):
            entries.append([entry])
        elif isinstance(entry, list) and entry and all(isinstance(c, Call) for c in entry):
            entries.append(list(entry))
        else:
            raise TypeError(
                f"script[{index}] must be a str, a Call, a list of Calls or a Fault, not {entry!r}."
            )
    return entries

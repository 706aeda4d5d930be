"""Tells whether a job has altered the process in a way that the next job could notice."""

import builtins
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from operator import is_
from types import ModuleType
from typing import Any

from graphcourse.practice.isolation.job import MODULE

ABSENT = object()


class Snapshot:
    def __init__(self) -> None:
        self.settings, self.modules = settings(), dict(sys.modules)
        modules = [module for module in self.modules.values() if isinstance(module, ModuleType)]
        values = [value for module in modules for value in vars(module).values()]
        classes = {id(value): value for value in values if issubclass(type(value), type)}
        self.names = [(owner, dict(vars(owner))) for owner in (*modules, *classes.values())]

    def changes(self) -> Iterator[str]:
        if settings() != self.settings:
            yield "settings"
        yield from (name for name, old in self.modules.items() if sys.modules.get(name) is not old)
        for owner, before in self.names:
            now = vars(owner)
            if len(now) != len(before) or not all(map(is_, now.values(), before.values())):
                yield from (f"{owner.__name__}.{name}" for name in patched(owner, before))


def settings() -> list[object]:
    hooks = [sys.gettrace(), sys.getprofile(), list(sys.meta_path), sys.getrecursionlimit()]
    return [dict(os.environ), list(sys.path), threading.enumerate(), *hooks]


def patched(owner: object, before: Mapping[str, Any]) -> Iterator[str]:
    """Leaves out what libraries do by themselves: late imports, and filling private caches."""
    now = vars(owner)
    for name in {*before, *now}:
        old, new = before.get(name, ABSENT), now.get(name, ABSENT)
        if old is new:
            continue
        imported = old is ABSENT and isinstance(owner, ModuleType) and owner is not builtins
        cached = name.startswith("_") and not callable(old)
        if not (imported or cached) or getattr(new, "__module__", None) == MODULE:
            yield name

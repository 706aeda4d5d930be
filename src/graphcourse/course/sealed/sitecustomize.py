"""Runs first in every sealed process: refuses the network and shows our deprecation warnings.

Standard library only, since a child process may be an interpreter without graphcourse.
"""

import ipaddress
import sys
import warnings
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
LOOKUPS = {
    "socket.getaddrinfo",
    "socket.gethostbyname",
    "socket.gethostbyaddr",
    "socket.getnameinfo",
}


def is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() in ("", "localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def refuse_network(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook. See "Audit events table" in Python's manual for the arguments."""
    if event in SENDS:
        if not isinstance(arguments[1], tuple):  # a Unix socket, or one that is connected already
            return
        host = arguments[1][0]
    elif event in LOOKUPS:
        host = arguments[0][0] if event == "socket.getnameinfo" else arguments[0]
    else:
        return
    if isinstance(host, bytes):
        host = host.decode(errors="replace")
    if isinstance(host, str) and not is_local(host):
        message = f"Builds and tests stay offline: refused {event} for {host}."
        print(message, file=sys.stderr)  # fails the lesson even if a library swallows the error
        raise PermissionError(message)


class _DefinedByLangGraph(type):
    def __subclasscheck__(cls, other: type) -> bool:
        ours = other.__module__.startswith(("langgraph", "langchain"))
        return ours and "Deprecat" in other.__name__


class LibraryDeprecation(Warning, metaclass=_DefinedByLangGraph):
    """Matches LangGraph's and LangChain's deprecation classes without importing either."""


def show_deprecations() -> None:
    # Shown, not raised: standard error fails a lesson, and no `except` can hide it.
    warnings.filterwarnings("default", category=LibraryDeprecation)
    for category in (DeprecationWarning, PendingDeprecationWarning):
        warnings.filterwarnings("default", category=category, module=r"(__main__|graphcourse)\b")


def run_shadowed_sitecustomize() -> None:
    """Some builds of Python, such as Homebrew's, need their own sitecustomize."""
    others = [entry for entry in sys.path if Path(entry).name != Path(__file__).parent.name]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    run_shadowed_sitecustomize()
    sys.addaudithook(refuse_network)
    show_deprecations()

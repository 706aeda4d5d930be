"""Who a run is for. Every part reads it from the context in the same way."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote


class Caller(NamedTuple):
    tenant: str | None
    user_id: str | None
    permissions: frozenset[str]

    @property
    def known(self) -> bool:
        """Nothing is cached or remembered for an unknown caller, who could be anybody."""
        return bool(self.user_id)

    @property
    def key(self) -> tuple[str, str]:
        """Tenant and user as labels of a store's namespace, which cannot be empty or hold a dot."""
        return label(self.tenant), label(self.user_id)


def label(name: str | None) -> str:
    return quote(name, safe="").replace(".", "%2E") if name else "%"


def context_field(context: Any, name: str) -> Any:
    return context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)


def caller_of(context: Any) -> Caller:
    """From any context, object or dictionary, with `tenant`, `user_id` and `permissions`."""
    tenant, user_id, granted = (context_field(context, name) for name in Caller._fields)
    if isinstance(granted, Mapping):
        granted = [name for name, allowed in granted.items() if allowed is True]
    permissions = frozenset([granted] if isinstance(granted, str) else granted or ())
    tenant, user_id = (None if value is None else str(value) for value in (tenant, user_id))
    return Caller(tenant, user_id, permissions)

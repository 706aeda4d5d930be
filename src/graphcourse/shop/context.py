"""Who a run of the support agent is for, and what may be done for them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SupportContext:
    tenant: str
    user_id: str
    permissions: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        for name in ("tenant", "user_id"):
            if not isinstance(value := getattr(self, name), str) or not value.strip():
                raise ValueError(f"{name} must be text that is not empty, not {value!r}.")
        # `in` also works on text and on a dict, where "no refund" and {"refund": False} would pass.
        if not isinstance(self.permissions, frozenset | set | list | tuple):
            raise TypeError('permissions must be a set of names, such as frozenset({"refund"}).')
        object.__setattr__(self, "permissions", frozenset(self.permissions))


def require_context(context: object) -> SupportContext:
    if not isinstance(context, SupportContext):
        got = "none" if context is None else f"a {type(context).__name__}"
        raise TypeError(
            "The support agent needs context=SupportContext(tenant, user_id) on every run, "
            f"also when it resumes. It got {got}."
        )
    return context

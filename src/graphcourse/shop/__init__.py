"""The running example: two small shops and their support agent, which loads on first use."""

from typing import TYPE_CHECKING, Any

from graphcourse.shop.context import SupportContext
from graphcourse.shop.records import Benefits, Customer, Order, Refund, Shop, ShopError

if TYPE_CHECKING:
    from graphcourse.shop.agent import support_agent

__all__ = [
    "Benefits",
    "Customer",
    "Order",
    "Refund",
    "Shop",
    "ShopError",
    "SupportContext",
    "support_agent",
]


def __getattr__(name: str) -> Any:
    if name != "support_agent":
        raise AttributeError(f"module 'graphcourse.shop' has no attribute {name!r}")
    from graphcourse.shop.agent import support_agent

    return support_agent


def __dir__() -> list[str]:
    return __all__

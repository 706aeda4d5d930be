"""The running example: two small shops and their support agent."""

from graphcourse.shop.records import Benefits, Customer, Order, Refund, Shop, ShopError

__all__ = ["Benefits", "Customer", "Order", "Refund", "Shop", "ShopError"]

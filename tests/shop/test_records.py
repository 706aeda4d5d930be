from concurrent.futures import ThreadPoolExecutor

import pytest

from graphcourse.shop import Shop, ShopError

ALICE = ("teahouse", "alice")


def test_the_same_ids_mean_different_things_in_each_shop():
    shop = Shop()
    assert shop.order(*ALICE, " a1001 ").item == "teapot"
    assert shop.order("bikeshop", "bob", "A1001").item == "helmet"
    assert [order.order_id for order in shop.orders(*ALICE)] == ["A1001", "A1004", "A1006"]
    assert shop.orders("teahouse", "dana") == []


@pytest.mark.parametrize("tenant", ["teahouse", "bikeshop"])
def test_every_order_has_a_customer_with_benefits(tenant):
    shop = Shop()
    customers = [shop.customer(tenant, order.user_id) for order in shop.sales(tenant)]
    assert len({shop.benefits(tenant, customer.membership) for customer in customers}) == 3


@pytest.mark.parametrize("order_id", ["A1002", "A9999"])
def test_another_customers_order_looks_like_a_missing_one(order_id):
    shop = Shop()
    for act in (shop.order, shop.refund, lambda *ids: shop.change_address(*ids, "1 New Road")):
        with pytest.raises(ShopError, match=f"^You have no order {order_id}.$"):
            act(*ALICE, order_id)


def test_an_address_changes_only_before_shipping_and_only_in_this_copy():
    shop = Shop()
    shop.change_address(*ALICE, "A1006", "1 New Road")
    assert shop.order(*ALICE, "A1006").address == "1 New Road"
    assert Shop().order(*ALICE, "A1006").address == "4 Mill Lane, Leeds"
    with pytest.raises(ShopError, match="already shipped"):
        shop.change_address(*ALICE, "A1004", "1 New Road")
    with pytest.raises(ShopError, match="empty"):
        shop.change_address(*ALICE, "A1006", " ")


def test_a_key_pays_once_from_many_threads():
    shop = Shop()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: shop.refund(*ALICE, "A1001", 5, key="one"), range(40)))
    shop.refund(*ALICE, "A1001", 5)
    shop.refund(*ALICE, "A1001")
    assert [refund.amount for refund in shop.refunds] == [5, 5, 20]
    with pytest.raises(ShopError, match="in full"):
        shop.refund(*ALICE, "A1001")


@pytest.mark.parametrize("amount", [0, -1, 31, 2.5, True])
def test_a_wrong_amount_pays_nothing(amount):
    shop = Shop()
    with pytest.raises(ShopError, match="1 to 30 whole euros"):
        shop.refund(*ALICE, "A1001", amount)
    assert shop.refunds == []

from explorer.rewrite.shrinking import fewest


def test_many_needed_items_cost_a_few_tries_each():
    needed, tries = set(range(0, 60, 2)), []

    def holds(items):
        tries.append(items)
        return needed <= set(items)

    assert fewest(range(60), holds) == sorted(needed)
    assert len(tries) < 3 * 60


def test_an_item_goes_once_the_one_that_needed_it_has_gone():
    assert fewest("abc", lambda items: "c" in items and ("a" in items or "b" not in items)) == ["c"]

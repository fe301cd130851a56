from explorer.rewrite.shrinking import fewest


def tries_among(count):
    needed, tries = set(range(0, count, 2)), []

    def holds(items):
        tries.append(items)
        return needed <= set(items)

    assert fewest(range(count), holds) == sorted(needed)
    return len(tries)


def test_the_tries_grow_with_the_items_and_not_with_their_square():
    assert tries_among(300) < 11 * tries_among(30)


def test_an_item_goes_once_the_one_that_needed_it_has_gone():
    assert fewest("abc", lambda items: "c" in items and ("a" in items or "b" not in items)) == ["c"]

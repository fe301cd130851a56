"""A small graph with near misses, in which the order of the matches matters."""

from tests.support import small
from tests.support.small import scale


def graph():
    b, x = small.start()
    x = scale(b, b.op("sin", x), 3)
    product = b.op("matmul", x, b.weight("w", small.normal(4, 4)))
    return b.finish(scale(b, scale(b, product, 2), 0.5))

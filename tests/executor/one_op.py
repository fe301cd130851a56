"""Running a single op on arrays."""

from explorer.executor.call import prepare
from explorer.executor.registry import REAL
from explorer.ir import Op


def compute(name, /, *operands, arithmetic=REAL, **attrs):
    """The op's first result."""
    return prepare(Op(0, f"pd_op.{name}", attrs), arithmetic).compute(operands)[0]

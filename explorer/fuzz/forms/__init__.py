"""How to make each op with operands that fit it. A kernel's signature says the rest."""

from explorer.fuzz.forms import arithmetic, layers, shapes
from explorer.fuzz.forms.signatures import by_signature, vary_the_rest

__all__ = ["arithmetic", "by_signature", "layers", "shapes", "vary_the_rest"]

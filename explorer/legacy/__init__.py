"""The one table that says what each legacy op is in PIR. The executor and the pass both use it."""

from explorer.legacy import (  # noqa: F401
    arithmetic,
    creation,
    detection,
    draws,
    early_fusions,
    fused,
    indexing,
    language,
    layers,
    quantisers,
    sequences,
    shapes,
)
from explorer.legacy.control import pir_name
from explorer.legacy.site import Untranslatable
from explorer.legacy.table import TABLE, Translation, translate

__all__ = ["TABLE", "Translation", "Untranslatable", "pir_name", "translate"]

"""Tunes Python for Precedent's own processes. A program that imports `bot` is left alone."""

import gc

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def collect_garbage_rarely() -> None:
    """Spares imports and batches the search for cycles, which by default takes a tenth of them."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)

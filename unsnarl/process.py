"""Settings for a process that is unsnarl's own. As a library it leaves them to its host."""

import gc

_GC_ALLOCATIONS = 20_000


def collect_less_often() -> None:
    """A batch makes thousands of objects and next to no cycles, so Python's default of 700 collects for nothing."""
    gc.set_threshold(_GC_ALLOCATIONS)

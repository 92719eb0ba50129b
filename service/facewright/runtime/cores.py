"""How much of the processor this process may use."""

from functools import cache

import loky


@cache
def usable_cores() -> int:
    """Within the process's affinity and its container's CPU quota."""
    return loky.cpu_count()

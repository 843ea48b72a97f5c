"""Keeps a Python block alive while a flowgraph uses it.

GNU Radio holds a Python block's C++ half, which does not hold the Python half. If the program keeps
no reference, that half is freed, and the scheduler's next call into it is a segmentation fault.
"""

import gc
import weakref
from typing import Any

from ..bindings.native_blocks import is_connected

_blocks: dict[int, "weakref.ref[KeptAlive]"] = {}
_kept: list["KeptAlive"] = []


class KeptAlive:
    """Goes ahead of `gr.sync_block` or its like among a class's bases."""

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        self = super().__new__(cls)
        key = id(self)
        _blocks[key] = weakref.ref(self, lambda _, forget=_blocks.pop: forget(key))  # type: ignore[misc]
        return self

    def _is_in_use(self, is_connected: Any = is_connected) -> bool:  # bound early, for shutdown
        gateway = vars(self).get("gateway")
        return gateway is not None and is_connected(gateway)

    def __del__(self, kept: list["KeptAlive"] = _kept) -> None:
        """The last reference has gone."""
        if self._is_in_use():
            kept.append(self)


def _before_collection(phase: str, _: Any) -> None:
    """Cycles are collected without waiting for `__del__`. This also lets go of unused blocks."""
    if phase == "start":
        blocks = [reference() for reference in list(_blocks.values())]
        _kept[:] = [block for block in blocks if block is not None and block._is_in_use()]


gc.callbacks.append(_before_collection)

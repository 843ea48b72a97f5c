"""Runs a flowgraph so that a block's failure, or Ctrl-C, reaches the caller."""

import threading
from collections.abc import Callable
from typing import Any

from gnuradio import gr

_POLL_SECONDS = 0.2


def run_checked(
    flowgraph: gr.top_block, *fallible: Any, on_tick: Callable[[], bool | None] = lambda: None
) -> None:
    """Run to the end, or until `on_tick` returns True; then raise any error of `fallible`."""
    flowgraph.start()
    finished = threading.Event()

    def wait() -> None:
        flowgraph.wait()
        finished.set()

    threading.Thread(target=wait, daemon=True).start()
    try:
        while not finished.wait(_POLL_SECONDS):
            if any(block.error for block in fallible) or on_tick():
                break
    finally:
        flowgraph.stop()
        finished.wait()
    for block in fallible:
        block.check()

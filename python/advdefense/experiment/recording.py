"""Records all that a radio hears. It knows nothing of the plan."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from gnuradio import gr

from ..flowgraphs.endpoints import open_source
from ..flowgraphs.radios import RadioSettings
from ..flowgraphs.saving import saved_copy
from .folder import Folder
from .watchdog import Watchdog

SPARE_BYTES = 64 << 20  # of the disk are left free, so that a recording can still be closed


class Recorder:
    """A radio that is recording. `recording` makes one."""

    def __init__(self, address: str, rate: float, folder: Folder, sink: gr.sync_block) -> None:
        self._rate, self._folder, self._sink = rate, folder, sink
        self._watchdog = Watchdog(address, rate)

    @property
    def seconds(self) -> float:
        return self._sink.samples / self._rate

    def check(self) -> None:
        """Raise if it cannot go on."""
        self._sink.check()
        self._watchdog.check(self._sink.samples)
        if self._folder.free_bytes() < SPARE_BYTES:
            raise RuntimeError(f"the disk that holds {self._folder.path} is full")

    def wait(self, seconds: float) -> None:
        """Return once that much more has been recorded."""
        end = self.seconds + seconds
        while self.seconds < end:
            self.check()
            time.sleep(0.02)


@contextmanager
def recording(
    address: str, settings: RadioSettings, role: str, folder: Folder
) -> Iterator[Recorder]:
    """Record during the block. What was heard is kept, however the block ends."""
    flowgraph, failure = gr.top_block(), None
    with (
        open_source(flowgraph, address, settings) as source,
        saved_copy(flowgraph, source, folder.new_recording(role)) as sink,
    ):
        flowgraph.start()
        try:
            yield Recorder(address, source.rate or 1.0, folder, sink)
        except BaseException as error:
            if not sink.samples:
                raise
            failure = error
        finally:
            flowgraph.stop()
            flowgraph.wait()
        sink.check()
    if failure:
        raise failure

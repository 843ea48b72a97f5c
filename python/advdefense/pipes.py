"""Named pipes, devices, and standard input and output, used so that a stall never traps a run.

Python delivers a signal to the main thread alone. A block's thread that waited in `read()` or
`write()` would go on waiting, and its flowgraph could not stop, so all waits here are short.
"""

import os
import select
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

STANDARD_STREAM = Path("-")
_WAIT_MS = 100  # how late a stalled pipe may notice that the run is over
_PATIENCE = 10  # waits that a slow reader is given, once the run has been interrupted

# Set by a command's signal handler. A writer that is stalled then gives up.
interrupted = threading.Event()


@dataclass
class _StandardOutput:
    descriptor: int = 1  # a command moves it, out of the way of the drivers' logs
    carries_data: bool = False  # if so, the command's report must go elsewhere


standard_output = _StandardOutput()


def is_stream(path: Path) -> bool:
    """Whether `path` is `-`, a pipe or a device, which can be neither measured nor replaced."""
    return path == STANDARD_STREAM or (path.exists() and not path.is_file() and not path.is_dir())


def _is_ready(descriptor: int, event: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, event)
    return bool(poll.poll(_WAIT_MS))


def read_stream(path: Path, most: int) -> Iterator[bytes]:
    """What arrives, up to `most` bytes at a time, and no bytes each time that a wait runs out."""
    # Without O_NONBLOCK, opening a named pipe waits for its writer.
    descriptor = (
        os.dup(0) if path == STANDARD_STREAM else os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    )
    try:
        while True:
            if not _is_ready(descriptor, select.POLLIN):
                yield b""
            elif data := os.read(descriptor, most):
                yield data
            else:
                return
    finally:
        os.close(descriptor)


@contextmanager
def stream_writer(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Give a function that writes all its bytes to `path`. Opening a pipe waits for its reader."""
    if path == STANDARD_STREAM:
        if os.isatty(standard_output.descriptor):
            raise ValueError("standard output is a terminal; send it to a file or a pipe")
        sys.stdout.flush()
        standard_output.carries_data = True
        descriptor = os.dup(standard_output.descriptor)
    else:
        descriptor = os.open(path, os.O_WRONLY)

    def write(data: bytes) -> None:
        rest, waits = memoryview(data), 0
        while rest:
            if _is_ready(descriptor, select.POLLOUT):
                # A pipe that is ready takes this much without waiting.
                rest, waits = rest[os.write(descriptor, rest[: select.PIPE_BUF]) :], 0
            elif (waits := waits + 1) >= _PATIENCE and interrupted.is_set():
                raise InterruptedError(f"interrupted while nothing was reading {path}")

    try:
        yield write
    finally:
        os.close(descriptor)

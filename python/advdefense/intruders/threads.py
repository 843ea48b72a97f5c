"""Keeps a block's torch to one core, without changing the count for the rest of the program."""

import threading
from concurrent.futures import ThreadPoolExecutor

import torch

_LOCK = threading.Lock()


def use_one_torch_thread() -> None:
    """Limit the calling thread alone, because a flowgraph's other blocks need the other cores."""
    # `set_num_threads` sets the caller's count, and also the default that each thread takes when
    # it first uses torch. So a scratch thread reads that default, and then puts it back.
    with _LOCK, ThreadPoolExecutor(1) as scratch:
        default = scratch.submit(torch.get_num_threads).result()
        torch.get_num_threads()  # the caller's first use, which would otherwise undo the limit
        torch.set_num_threads(1)
        scratch.submit(torch.set_num_threads, default).result()

"""A recording as an array that stays on disk."""

from typing import IO

import numpy as np

from .recording import Recording


def samples_of(recording: Recording, store: IO[bytes]) -> np.ndarray:
    """Its complex64 samples, which are copied to the end of the scratch file `store`."""
    first = store.seek(0, 2)
    store.writelines(chunk.data for chunk in recording.chunks())
    store.flush()
    samples = np.memmap(store, np.complex64, "r", first)
    store.seek(0, 2)
    return samples

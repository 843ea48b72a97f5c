"""WAV and RF64 files: two channels are I and Q, and one is real-valued audio."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from .recording import CHUNK, Recording


def open_wav(path: Path) -> Recording:
    try:
        info = soundfile.info(str(path))
    except soundfile.SoundFileError as error:
        raise ValueError(f"{path} is not a WAV file that can be read: {error}") from error
    if info.channels > 2:
        raise ValueError(f"{path} has {info.channels} channels; expected I and Q, or one of audio")
    # libsndfile reads a short file without complaint, and only its log tells. A recorder that
    # was stopped before it wrote the length leaves 0 or the largest value there.
    short = re.search(r"data : (\d+) \(should be (\d+)\)", info.extra_info)
    if short and int(short[2]) < int(short[1]) < 0x7FFF0000:
        raise ValueError(f"{path} is truncated: it has {short[2]} of {short[1]} bytes of samples")

    def blocks() -> Iterator[np.ndarray]:
        return soundfile.blocks(str(path), CHUNK, dtype="float32", always_2d=True)

    # Mono audio is often saved as two equal channels.
    first = next((block for block in blocks() if block.any()), None)
    is_real = info.channels == 1 or (first is not None and np.array_equal(*first.T))
    return Recording(path, blocks, is_real, float(info.samplerate))

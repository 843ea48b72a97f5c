"""Cuts the labelled annotations of SigMF recordings into windows, which stay on disk."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import scipy.signal

from .metadata import Annotation
from .random_access import samples_of
from .reading import is_sigmf
from .recording import CHUNK, Recording
from .sigmf_archives import TooLarge
from .sigmf_files import open_all
from .tuning import shifted

_MOST_SAMPLES = 1 << 29  # 4 GiB of complex64
# A box is drawn by eye. If its middle is within this share of its width from the centre of the
# band, the signal is taken to be centred, since shifting it would more likely add an offset.
_CENTRED = 0.1
_TRANSITION = 0.25  # of a box's width: the skirt of the filter that shuts out its neighbours
_STOPBAND_DB = 60


def labelled_windows(
    path: Path, window: int
) -> tuple[list[tuple[str, int]], Callable[[np.ndarray], np.ndarray]]:
    """The label and count of each run of windows, and a reader of float `(rows, window, 2)`.

    `path` is a SigMF recording or archive, or a folder of them.
    """
    runs, starts = [], []
    with tempfile.TemporaryFile() as store:
        for recording in _recordings(path):
            first = store.tell() // 8
            samples = samples_of(recording.require_iq(), store)
            bands = [(note, _band(recording, note)) for note in _labelled(recording)]
            # Signals that are all centred are left exactly as they were stored.
            is_wideband = any(band and band[0] for _, band in bands)
            for note, band in bands:
                if not (count := note.count // window):
                    continue
                start = first + note.start
                if band and is_wideband:
                    start = store.tell() // 8
                    span = samples[note.start : note.start + note.count]
                    store.writelines(chunk.data for chunk in _cut_out(span, *band))
                runs.append((str(note.label), count))
                starts.append(start + window * np.arange(count))
        if not runs:
            raise ValueError(f"{path} holds no SigMF annotation of at least {window} samples")
        store.flush()
        values = np.memmap(store, np.float32, "r").reshape(-1, 2)  # this outlives the file's name
    all_starts = np.concatenate(starts)
    return runs, lambda rows: values[all_starts[rows, None] + np.arange(window)]


def _recordings(path: Path) -> Iterator[Recording]:
    files = [
        file
        for file in sorted(path.rglob("[!.]*"))
        if is_sigmf(file) and file.suffix.lower() != ".sigmf-data" and file.is_file()
    ]
    left = _MOST_SAMPLES
    try:
        for file in files if path.is_dir() else [path]:
            for recording in open_all(file, most_bytes=8 * left).values():
                # Annotations may overlap, and each counts.
                left -= max(recording.length or 0, sum(n.count for n in _labelled(recording)))
                if left < 0:
                    raise TooLarge
                yield recording
    except TooLarge:
        raise ValueError(
            f"{path} holds more than the limit of 4 GiB of recordings, unpacked and as cf32"
        ) from None


def _labelled(recording: Recording) -> list[Annotation]:
    notes = [note for note in recording.annotations if note.label]
    if not notes:
        raise ValueError(f"{recording.path} has no annotation with a core:label")
    if any(note.start < 0 for note in notes):
        raise ValueError(
            f"an annotation of {recording.path} starts before its core:offset; in SigMF, "
            "core:sample_start includes that offset"
        )
    return notes


def _band(recording: Recording, note: Annotation) -> tuple[float, float] | None:
    """The centre and width of the note's signal, in cycles a sample, if they are known."""
    edges = recording.baseband_edges(note)
    if not recording.sample_rate or not edges or edges[0] == edges[1]:
        return None
    centre = (edges[0] + edges[1]) / 2 / recording.sample_rate
    width = (edges[1] - edges[0]) / recording.sample_rate
    if abs(centre) > 0.5:
        raise ValueError(f"the {note.label} annotation of {recording.path} lies outside its band")
    return centre * (abs(centre) > _CENTRED * width), width


def _cut_out(span: np.ndarray, centre: float, width: float) -> Iterator[np.ndarray]:
    """`span` with `centre` moved to 0, and only the band of `width` around it kept."""
    # SciPy's frequencies are in half cycles a sample.
    count, beta = scipy.signal.kaiserord(_STOPBAND_DB, 2 * _TRANSITION * width)
    half = min(count, len(span), CHUNK) // 2
    cutoff = min(width * (1 + _TRANSITION), 0.99)
    taps = scipy.signal.firwin(2 * half + 1, cutoff, window=("kaiser", beta))
    for start in range(0, len(span), CHUNK):
        first = max(start - half, 0)
        part = shifted(span[first : start + CHUNK + half], first, centre)
        filtered = scipy.signal.fftconvolve(part, taps, "same")
        yield filtered[start - first :][:CHUNK].astype(np.complex64)

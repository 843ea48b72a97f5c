"""Labelled data sets: RadioML 2016.10a, RadioML 2018.01A, and folders of SigMF recordings."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..phy.modulations import canonical_name
from .array_pickle import load_arrays
from .reading import is_sigmf

# The order of the one-hot labels. The classes.txt that comes with the data set has another.
RADIOML_2018_CLASSES = (
    "OOK", "4ASK", "8ASK", "BPSK", "QPSK", "8PSK", "16PSK", "32PSK", "16APSK", "32APSK", "64APSK",
    "128APSK", "16QAM", "32QAM", "64QAM", "128QAM", "256QAM", "AM-SSB-WC", "AM-SSB-SC",
    "AM-DSB-WC", "AM-DSB-SC", "FM", "GMSK", "OQPSK",
)  # fmt: skip
_MOST_SIGMF_SAMPLES = 1 << 29  # 4 GiB, held in memory


@dataclass(frozen=True)
class DataSet:
    path: Path
    classes: tuple[str, ...]
    window: int
    labels: np.ndarray  # an index into `classes` for each window
    snrs_db: np.ndarray  # NaN where it is not stated
    read: Callable[[np.ndarray], np.ndarray]  # rising row numbers to float (rows, window, 2)

    def windows(self, rows: np.ndarray) -> np.ndarray:
        """Complex `(rows, window)`, for rising row numbers."""
        values = np.ascontiguousarray(self.read(rows), np.float32)
        if not np.isfinite(values).all():
            raise ValueError(f"{self.path} holds a sample that is not finite")
        return values.view(np.complex64)[..., 0]

    def held_out(self) -> np.ndarray:
        """True for the last fifth of each class at each SNR, which training never reads."""
        snr_index = np.unique(np.nan_to_num(self.snrs_db), return_inverse=True)[1]
        group = snr_index * len(self.classes) + self.labels
        order, counts = np.argsort(group, kind="stable"), np.bincount(group)
        from_end = np.empty(len(group), np.int64)
        from_end[order] = np.cumsum(counts)[group[order]] - np.arange(len(group))
        return from_end <= np.ceil(counts[group] / 5)


def open_dataset(path: Path, window: int = 128) -> DataSet:
    """`window` is the length that SigMF recordings are cut into."""
    if path.is_dir():
        return _sigmf_folder(path, window)
    if not path.is_file():
        raise ValueError(f"no data set {path}")
    if path.suffix.lower() in (".h5", ".hdf5", ".hdf"):
        return _radioml_2018(path)
    if path.suffix.lower() in (".pkl", ".pickle", ".dat"):
        return _radioml_2016(path)
    raise ValueError(f"expected {path} to be a RadioML .pkl or .hdf5 file, or a folder of SigMF")


def _in_memory(path: Path, parts: list[tuple[str, float, np.ndarray]]) -> DataSet:
    """From `(class name, SNR, float windows (n, window, 2))`."""
    names = [canonical_name(name) for name, _, _ in parts]
    classes, counts = tuple(sorted(set(names))), [len(values) for _, _, values in parts]
    labels = np.repeat([classes.index(name) for name in names], counts)
    snrs_db = np.repeat([float(snr_db) for _, snr_db, _ in parts], counts)
    values = np.concatenate([values for _, _, values in parts])
    return DataSet(path, classes, values.shape[1], labels, snrs_db, values.__getitem__)


def _radioml_2016(path: Path) -> DataSet:
    arrays = load_arrays(path)
    shapes = {values.shape[1:] for values in arrays.values() if values.dtype.kind == "f"}
    try:
        ((pair, _),) = shapes
        parts = [
            (name.decode() if isinstance(name, bytes) else name, snr_db, values.transpose(0, 2, 1))
            for (name, snr_db), values in arrays.items()
        ]
        if pair == 2:
            return _in_memory(path, parts)
    except (AttributeError, TypeError, ValueError):
        pass
    raise ValueError(f"expected {path} to map (name, SNR) to float arrays (windows, 2, samples)")


def _radioml_2018(path: Path) -> DataSet:
    import h5py

    try:
        file = h5py.File(path, "r")
        samples, one_hot, snrs = file["X"], file["Y"], file["Z"]
    except (OSError, KeyError) as error:
        raise ValueError(f"expected {path} to be HDF5 with X, Y and Z: {error}") from error
    count = len(samples)
    if not count or samples.shape[2:] != (2,) or one_hot.shape != (count, 24) or snrs.size != count:
        raise ValueError(
            f"expected X (N, samples, 2), Y (N, 24) and Z (N, 1) in {path}, "
            f"got {samples.shape}, {one_hot.shape} and {snrs.shape}"
        )
    step = 1 << 16
    labels = np.concatenate([one_hot[row : row + step].argmax(1) for row in range(0, count, step)])
    classes = tuple(map(canonical_name, RADIOML_2018_CLASSES))
    snrs_db = snrs[:].ravel().astype(float)
    # The samples, 21 GB in the full set, stay on disk.
    return DataSet(path, classes, samples.shape[1], labels, snrs_db, lambda rows: samples[rows])


def _sigmf_folder(path: Path, window: int) -> DataSet:
    from .sigmf_files import open_annotated

    files = [
        file
        for file in sorted(path.rglob("[!.]*"))
        if is_sigmf(file) and file.suffix.lower() != ".sigmf-data"
    ]
    if sum(file.stat().st_size for file in path.rglob("*.sigmf*")) > 8 * _MOST_SIGMF_SAMPLES:
        raise ValueError(f"{path} holds more than the limit of 4 GiB of recordings")
    parts = []
    for file in files:
        recording, annotations = open_annotated(file)
        labelled = [note for note in annotations if note.get("core:label")]
        if not labelled:
            raise ValueError(f"{file} has no annotation with a core:label")
        samples = np.concatenate(list(recording.require_iq().chunks()))
        for note in labelled:
            span = samples[note["core:sample_start"] :][: note.get("core:sample_count")]
            if count := len(span) // window:
                values = span[: count * window].view(np.float32).reshape(count, window, 2)
                parts.append((str(note["core:label"]), np.nan, values.copy()))
    if not parts:
        raise ValueError(f"{path} holds no SigMF annotation of at least {window} samples")
    return _in_memory(path, parts)

"""Samples with no header, and the number formats that all readers and writers share."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from .recording import CHUNK, Recording

# Little-endian. A name that starts with c is I and Q in turn; one with r is real.
FORMATS = {
    "cf32": "<f4",
    "cf64": "<f8",
    "ci16": "<i2",
    "cu16": "<u2",
    "ci8": "i1",
    "cu8": "u1",
    "rf32": "<f4",
    "ri16": "<i2",
}
# Other names, each also an extension: from GNU Radio, UHD, Soapy, rtl_433, inspectrum and URH.
ALIASES = {
    **dict.fromkeys(("fc32", "cfile", "complex", "complex64", "c64", "float32"), "cf32"),
    "fc64": "cf64",
    **dict.fromkeys(("cs16", "sc16", "complex32s", "int16"), "ci16"),
    "complex32u": "cu16",
    **dict.fromkeys(("cs8", "sc8", "complex16s", "int8"), "ci8"),
    **dict.fromkeys(("complex16u", "uint8"), "cu8"),
    "f32": "rf32",
    "s16": "ri16",
}


def format_named(name: str) -> str | None:
    name = name.lower().removeprefix(".").removesuffix("_le")
    return name if name in FORMATS else ALIASES.get(name)


def _scale(dtype: np.dtype) -> tuple[float, float]:
    """The stored value of zero, and of full scale above that."""
    half = 2.0 ** (8 * dtype.itemsize - 1)
    return {"f": (0.0, 1.0), "i": (0.0, half), "u": (half, half)}[dtype.kind]


def encode(samples: np.ndarray, dtype: np.dtype) -> np.ndarray:
    values = samples.view(np.float32)
    if dtype.kind == "f":
        return values.astype(dtype)
    if np.abs(values).max(initial=0) > 1:
        raise ValueError("the signal exceeds the ±1 that an integer format holds; write .cf32")
    zero, full = _scale(dtype)
    return (np.minimum(np.rint(values * full), full - 1) + zero).astype(dtype)


def read_spans(
    path: Path, dtype: np.dtype, width: int, spans: Sequence[tuple[int, int | None]]
) -> Iterator[np.ndarray]:
    """Float32 `(samples, width)` from byte ranges of a file; an end of None is the file's."""
    zero, full = _scale(dtype)
    size = width * dtype.itemsize
    with path.open("rb") as file:
        for position, end in spans:
            if position:
                file.seek(position)
            while data := file.read(
                CHUNK * size if end is None else min(CHUNK * size, end - position)
            ):
                position += len(data)
                check_whole(path, len(data), size)
                values = np.frombuffer(data, dtype).reshape(-1, width)
                with np.errstate(over="ignore", invalid="ignore"):  # the caller reports these
                    values = values if dtype.kind == "f" else (values - np.float64(zero)) / full
                    converted = values.astype(np.float32)
                yield converted


def check_whole(path: Path, length: int, sample_size: int) -> None:
    if length < 0 or length % sample_size:
        raise ValueError(
            f"{path} is truncated, or in another format: it ends in part of a "
            f"{sample_size}-byte sample"
        )


def open_raw(path: Path, format: str) -> Recording:
    dtype, width = np.dtype(FORMATS[format]), 1 + format.startswith("c")
    if path.is_file():  # a pipe has no length yet
        check_whole(path, path.stat().st_size, width * dtype.itemsize)
    return Recording(path, lambda: read_spans(path, dtype, width, [(0, None)]), width == 1)

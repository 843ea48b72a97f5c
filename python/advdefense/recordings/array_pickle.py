"""Reads a pickle of plain NumPy arrays without running any code that it names.

Not even NumPy's own constructors are reached: stand-ins take their arguments.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np


class _Dtype:
    def __init__(self, code: str, *ignored: Any) -> None:
        if code not in ("f2", "f4", "f8", "i4", "i8"):
            raise pickle.UnpicklingError(f"it holds values of type {code!r}, not plain numbers")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _from_bytes(
    data: Any, dtype: _Dtype, shape: tuple[int, ...] = (), order: Any = "C"
) -> np.ndarray:
    # Python 2 wrote bytes as str, which arrives here decoded as Latin-1.
    data = data.encode("latin1") if isinstance(data, str) else data
    return np.frombuffer(data, dtype.dtype).reshape(shape, order=order)


class _Array:
    def __init__(self, *ignored: Any) -> None:
        self.values = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, is_fortran, data = state
        self.values = _from_bytes(data, dtype, shape, "F" if is_fortran else "C")

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self.values


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_ins = {
            ("numpy", "dtype"): _Dtype,
            ("numpy", "ndarray"): _Array,
            ("numpy", "_reconstruct"): _Array,
            ("numpy", "_frombuffer"): lambda *arguments: _from_bytes(*arguments),
            ("numpy", "scalar"): lambda dtype, data: _from_bytes(data, dtype).item(),
            ("_codecs", "encode"): lambda text, encoding: text.encode("latin1"),
        }
        if stand_in := stand_ins.get((module.partition(".")[0], name)):
            return stand_in
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which a data set must not")


def load_arrays(path: Path) -> dict[Any, np.ndarray]:
    """A pickled dictionary of arrays."""
    try:
        with path.open("rb") as file:
            content = _Unpickler(file, encoding="latin1").load()
        return {key: np.asarray(value) for key, value in content.items()}
    except Exception as error:  # a damaged pickle can raise anything
        raise ValueError(f"{path} is not a pickled dictionary of arrays: {error}") from error

"""One method of classifying, behind an interface of NumPy arrays."""

import numpy as np
import torch

from ..phy.channels import unit_power
from .detection import looks_attacked
from .methods import build_method
from .mixture import Search
from .networks import Networks
from .windows import CLASSES, WINDOW, evaluate


class ResilientClassifier:
    """Takes complex `(count, window)` at 8 samples per symbol, and at any level."""

    classes = CLASSES
    window = WINDOW

    def __init__(self, method: str, networks: Networks, search: Search) -> None:
        self.method = method
        self._logits = build_method(method, networks, search)

    def probabilities(self, windows: np.ndarray | torch.Tensor) -> np.ndarray:
        windows = self._windows(windows)
        if not len(windows):
            return np.empty((0, len(CLASSES)), np.float32)
        return evaluate(self._logits, windows).softmax(1).numpy()

    def attacked(self, windows: np.ndarray | torch.Tensor) -> np.ndarray:
        """Whether each row looks attacked. It does not depend on the method."""
        windows = self._windows(windows)
        if not len(windows):
            return np.empty(0, bool)
        return evaluate(looks_attacked, unit_power(windows)).numpy()

    def _windows(self, windows: np.ndarray | torch.Tensor) -> torch.Tensor:
        rows = np.asarray(windows)
        if rows.ndim != 2 or rows.shape[1] != WINDOW or not np.iscomplexobj(rows):
            raise ValueError(f"expected complex rows of {WINDOW}, got {rows.dtype} {rows.shape}")
        rows = np.array(rows, np.complex64, order="C")
        if not np.isfinite(rows).all():
            raise ValueError("a window holds a value that is not finite")
        return torch.from_numpy(rows)

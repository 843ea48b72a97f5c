"""One method of classifying, behind an interface of NumPy arrays."""

from collections.abc import Sequence

import numpy as np
import torch

from ..phy.channels import unit_power
from .any_classes import fit_classes, linear_classes
from .detection import looks_attacked
from .fast_fit import FastFit
from .methods import build_method
from .mixture import ENCODER_ONLY, Search
from .networks import Networks
from .pooling import check_pool, parts_of, pooled
from .windows import CLASSES, WINDOW, evaluate

_BATCH = 32  # windows, which stay in the cache


class ResilientClassifier:
    """Takes complex `(count, window)` at 8 samples per symbol, and at any level.

    Parameters:
        method: One of `METHODS`.
        networks: The trained ones.
        search: How the GAN methods find a latent.
        classes: What `constellation` chooses among, if not the four that all methods know.
        pool: How many windows of 1,024 samples make one of its own.
    """

    def __init__(
        self,
        method: str,
        networks: Networks,
        search: Search,
        classes: Sequence[str] | str | None = None,
        pool: int = 1,
    ) -> None:
        check_pool(pool)
        self.method, self.window, self._networks = method, pool * WINDOW, networks
        self._logits = build_method(method, networks, search)
        self.classes = linear_classes(classes) if classes else CLASSES
        if self.classes != CLASSES and method != "constellation":
            raise ValueError(
                f"{method} knows {', '.join(CLASSES)}; only constellation takes others"
            )
        self._has_fast_gans = method == "mixture-gan" and search == ENCODER_ONLY
        self._fit = FastFit(networks.mixture if self._has_fast_gans else None)

    def judge(self, windows: np.ndarray | torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities `(count, classes)`, and whether each row looks attacked."""
        rows = self._rows(windows)
        if not len(rows):
            return np.empty((0, len(self.classes)), np.float32), np.empty(0, bool)
        with torch.no_grad():
            batches = rows.split(max(1, _BATCH * WINDOW // self.window))
            logits, flags = zip(*map(self._judge, batches), strict=True)
            return torch.cat(logits).softmax(1).numpy(), torch.cat(flags).numpy()

    def probabilities(self, windows: np.ndarray | torch.Tensor) -> np.ndarray:
        return self.judge(windows)[0]

    def attacked(self, windows: np.ndarray | torch.Tensor) -> np.ndarray:
        """Whether each row looks attacked. It does not depend on the method."""
        return self.judge(windows)[1]

    def _judge(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        parts, networks = unit_power(parts_of(rows)), self._networks
        if not set(self.classes) <= set(CLASSES):
            fits = [fit_classes(row, self.classes) for row in unit_power(rows).numpy()]
            logits = torch.from_numpy(np.array([fit[0] for fit in fits]))
            errors = torch.tensor([fit[1] for fit in fits]).repeat_interleave(
                len(parts) // len(rows)
            )
        else:
            of_points, of_gans = self._fit.errors(parts)
            errors = of_points.amin(1)
            if self.method == "constellation":
                logits = networks.constellation_handicaps(pooled(of_points, len(rows)))
                logits = logits[:, [CLASSES.index(name) for name in self.classes]]
            elif self._has_fast_gans:
                logits = networks.generator_handicaps(pooled(of_gans, len(rows)))
            else:
                logits = evaluate(self._logits, rows)
        flags = looks_attacked(parts, errors).reshape(len(rows), -1)
        return logits, 2 * flags.sum(1) > flags.shape[1]

    def _rows(self, windows: np.ndarray | torch.Tensor) -> torch.Tensor:
        rows = np.asarray(windows)
        if rows.ndim != 2 or rows.shape[1] != self.window or not np.iscomplexobj(rows):
            raise ValueError(
                f"expected complex rows of {self.window}, got {rows.dtype} {rows.shape}"
            )
        rows = np.array(rows, np.complex64, order="C")
        if not np.isfinite(rows).all():
            raise ValueError("a window holds a value that is not finite")
        return torch.from_numpy(rows)

"""Runs a network that takes one batch size only on any number of windows."""

from typing import Any

import torch


class FixedBatch(torch.nn.Module):
    """Feeds `network` batches of exactly `size`, filling the last with copies of its last row."""

    def __init__(self, network: torch.nn.Module, size: int) -> None:
        super().__init__()
        self.network, self.size = network, size

    def forward(self, rows: torch.Tensor) -> Any:
        filler = rows[-1:].expand(-len(rows) % self.size, *rows.shape[1:])
        outputs = [self.network(batch) for batch in torch.cat([rows, filler]).split(self.size)]
        if isinstance(outputs[0], tuple | list):
            return tuple(self._join(parts, len(rows)) for parts in zip(*outputs, strict=True))
        return self._join(outputs, len(rows))

    def _join(self, parts: Any, count: int) -> Any:
        """An output that has no row for each window, such as an RNN's state, is left as it is."""
        has_rows = isinstance(parts[0], torch.Tensor) and parts[0].shape[:1] == (self.size,)
        return torch.cat(list(parts))[:count] if has_rows else parts[0]

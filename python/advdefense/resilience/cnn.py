"""The paper's six-block CNN, which is also its discriminator, and the attacker's substitute."""

from collections.abc import Sequence

import torch
from torch import nn

from .windows import CLASSES

PAPER_WIDTHS = (16, 24, 32, 48, 64, 96)
SUBSTITUTE_WIDTHS = (16, 24, 32, 48, 48)


def as_image(windows: torch.Tensor) -> torch.Tensor:
    """Complex `(batch, time)` as `(batch, 2, 1, time)`, channels last: the CPU's fastest layout."""
    return torch.view_as_real(windows)[:, None].permute(0, 3, 1, 2)


class BlockCnn(nn.Sequential):
    """Complex windows to logits, by blocks of convolution, batch norm, ReLU and pooling."""

    def __init__(self, widths: Sequence[int], outputs: int, kernel: int = 8, stride: int = 1):
        layers: list[nn.Module] = []
        for inputs, width in zip((2, *widths), widths, strict=False):
            step = 1 if layers else stride
            layers += [
                nn.Conv2d(inputs, width, (1, kernel), step, (0, kernel // 2), bias=False),
                nn.BatchNorm2d(width),
                nn.MaxPool2d((1, 2)),  # commutes with the ReLU, and halves its work
                nn.ReLU(),
            ]
        layers[-2:] = [nn.ReLU(), nn.AdaptiveAvgPool2d(1)]
        super().__init__(*layers, nn.Flatten(), nn.Linear(widths[-1], outputs))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return super().forward(as_image(windows))


def victim_cnn() -> BlockCnn:
    return BlockCnn(PAPER_WIDTHS, len(CLASSES))


def substitute_cnn() -> BlockCnn:
    """The attacker does not know the victim's design, so this one differs from it."""
    return BlockCnn(SUBSTITUTE_WIDTHS, len(CLASSES), kernel=7, stride=2)

"""A defence and a classifier of your own, taken to a scorecard.

    ./run python examples/own_defence.py [FOLDER]

The defence is there to be replaced by a better one: the scorecard shows who sees through it.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gnuradio import advdefense
from scipy.signal import resample


def wobble(samples: np.ndarray, waveform: Any, depth: float = 0.25) -> np.ndarray:
    """Gives each symbol a random gain, so that every constellation looks denser than it is."""
    rng = np.random.default_rng(len(samples))
    symbols = -(-len(samples) // waveform.sps)
    gains = rng.normal(size=symbols) + 1j * rng.normal(size=symbols)
    smooth = resample(gains, symbols * waveform.sps)[: len(samples)]
    defended = samples * (1 + depth / 2**0.5 * smooth)
    return defended * np.linalg.norm(samples) / np.linalg.norm(defended)


class EnvelopeClassifier(torch.nn.Module):
    """Stands for your network: `(batch, 2, 128)` of I and Q at unit power, to logits."""

    classes = ("GFSK", "QPSK", "PAM4")

    def __init__(self) -> None:
        super().__init__()
        self.usual_spreads = torch.nn.Parameter(torch.tensor([0.15, 0.55, 0.95]))

    def forward(self, iq: torch.Tensor) -> torch.Tensor:
        spread = iq.square().sum(1).std(1, keepdim=True)  # of the power within a window
        return -10 * (spread - self.usual_spreads).abs()


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    model = folder / "envelope.pt"
    torch.jit.trace(EnvelopeClassifier().eval(), torch.randn(2, 2, 128)).save(model)
    result = advdefense.scorecard(
        wobble, models=[model], classes=EnvelopeClassifier.classes, output=folder, quick=True
    )
    print(*result["verdict"], f"Open {folder / 'scorecard/report.html'}", sep="\n\n")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "results"))

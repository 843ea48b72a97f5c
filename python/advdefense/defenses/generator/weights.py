"""The generator's file: a NumPy .npz of plain arrays and a JSON card. It holds no code."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...files import atomic_output
from ...phy.modulations import NAMES
from .geometry import INPUTS, OUTPUTS

FORMAT_VERSION = 1


@dataclass(frozen=True)
class GeneratorWeights:
    """One network for each modulation: the first axis of every array follows `modulations`."""

    modulations: tuple[str, ...]
    decoy: str
    rolloffs: tuple[float, ...]  # rising; they span the range that was trained
    command: str
    matrices: tuple[np.ndarray, ...]  # (modulations, inputs, outputs) for each layer
    biases: tuple[np.ndarray, ...]  # (modulations, outputs)
    rolloff_slope: np.ndarray  # added to the first bias for each unit of roll-off
    amplitudes: np.ndarray  # the perturbation's RMS at strength 1, (modulations, rolloffs)

    def __post_init__(self) -> None:
        count = len(self.modulations)
        widths = [INPUTS, *(bias.shape[-1] for bias in self.biases)]
        shapes = [(count, *widths[layer : layer + 2]) for layer in range(len(self.biases))]
        if (
            not set(self.modulations) <= set(NAMES)
            or widths[-1] != OUTPUTS
            or [matrix.shape for matrix in self.matrices] != shapes
            or self.rolloff_slope.shape != self.biases[0].shape
            or self.amplitudes.shape != (count, len(self.rolloffs))
        ):
            raise ValueError("its arrays do not fit together")
        if not all(np.isfinite(array).all() for array in self._arrays().values()):
            raise ValueError("it holds a number that is not finite")

    def _arrays(self) -> dict[str, np.ndarray]:
        return {
            "rolloff_slope": self.rolloff_slope,
            "amplitudes": self.amplitudes,
            **{f"matrix{layer}": matrix for layer, matrix in enumerate(self.matrices)},
            **{f"bias{layer}": bias for layer, bias in enumerate(self.biases)},
        }

    def save(self, path: Path) -> None:
        card = {
            name: getattr(self, name) for name in ("modulations", "decoy", "rolloffs", "command")
        }
        card |= {"version": FORMAT_VERSION, "layers": len(self.matrices)}
        with atomic_output(path) as partial, partial.open("wb") as file:
            np.savez(file, card=json.dumps(card), **self._arrays())

    @classmethod
    def load(cls, path: Path) -> "GeneratorWeights":
        try:
            with np.load(path, allow_pickle=False) as file:
                card = json.loads(str(file["card"]))
                if card["version"] != FORMAT_VERSION:
                    raise ValueError(
                        f"it has version {card['version']}; this release reads {FORMAT_VERSION}"
                    )
                layers = range(card["layers"])
                return cls(
                    tuple(card["modulations"]),
                    card["decoy"],
                    tuple(card["rolloffs"]),
                    card["command"],
                    tuple(file[f"matrix{layer}"] for layer in layers),
                    tuple(file[f"bias{layer}"] for layer in layers),
                    file["rolloff_slope"],
                    file["amplitudes"],
                )
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise ValueError(
                f"expected {path} to be a generator from `advdefense train generator`: {error}"
            ) from error

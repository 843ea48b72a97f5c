"""Keeps each fit under the digests of its model, its settings and our code. It loads no torch."""

import hashlib
import os
import sys
import warnings
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ...pretrained import GENERATOR, SHIPPED_INTRUDERS, SURROGATES, intruder_path
from .verdict import faults
from .weights import GeneratorWeights

AUTO = "auto"
_PACKAGE = Path(__file__).parents[2]
_FITTING_CODE = ("defenses/generator", "intruders", "phy", "bindings")


@dataclass(frozen=True)
class FitRequest:
    """A classifier to mislead, and the link.

    Parameters:
        model: Its file, or a shipped model's name.
        classes, sps: For one that has no card.
        modulation: What the link sends, or `AUTO` for all that the classifier knows.
        rolloff: That of the link's pulse. With `AUTO` the fit covers the generator's whole range.
        decoy: The class to steer it to, or "" to have one chosen.
        fsk_index: The link's, if it sends GFSK.
    """

    model: str | Path
    classes: tuple[str, ...]
    sps: float
    modulation: str
    rolloff: float
    decoy: str
    fsk_index: float

    def cache_file(self) -> Path:
        file = intruder_path(str(self.model)) if self.model in SHIPPED_INTRUDERS else self.model
        if not Path(file).is_file():
            raise ValueError(
                f"no model file {file}; expected a classifier, a generator's .npz, "
                f"or one of {', '.join(SHIPPED_INTRUDERS)}"
            )
        digest = hashlib.sha256(_code_digest() + hashlib.sha256(Path(file).read_bytes()).digest())
        digest.update(repr(replace(self, model="", sps=float(self.sps))).encode())
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return folder / "advdefense" / "generators" / f"{digest.hexdigest()[:24]}.npz"


def fitted_generator(request: FitRequest) -> GeneratorWeights:
    """One that misleads the request's model. A fit that failed is kept too, and raises again."""
    file = request.cache_file()
    try:
        weights = GeneratorWeights.load(file)
    except ValueError:  # there is none yet, or it is damaged
        from .fitting import fit

        weights = fit(request)
        for row in weights.measured:
            print(row, file=sys.stderr)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            weights.save(file)
        except (OSError, ValueError) as error:
            warnings.warn(f"the next start must fit the generator again: {error}", stacklevel=2)
    if found := faults(weights.measured):
        raise ValueError(
            f"the generator does not work against {request.model}: {found}. "
            "The method mimic hides BPSK, QPSK and QAM16 from any classifier, and the cloak hides "
            "any waveform"
        )
    return weights


@cache
def _code_digest() -> bytes:
    code = [path for part in _FITTING_CODE for path in sorted((_PACKAGE / part).rglob("*.py"))]
    files = [*code, _PACKAGE / "optimisation.py", GENERATOR, *map(intruder_path, SURROGATES)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()

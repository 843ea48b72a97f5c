"""The shipped models, and the part that each plays. Each file's card holds its training command."""

from pathlib import Path

_FOLDER = Path(__file__).parent

DEFAULT_INTRUDERS = {8: "field", 4: "field-sps4"}  # by samples per symbol

# The generator is trained against these.
SURROGATES = ("field", "strided-cnn", "narrow-cnn", "lag-gru", "field-sps4", "strided-cnn-sps4")
# The generator's settings are tuned against this one.
VALIDATION = ("pooling-cnn",)
# These only judge: using one to build or tune a defence voids the scorecard's unseen rows.
UNSEEN = ("resnet", "filtered-resnet", "pet-cgdnn", "polar-lstm")

SHIPPED_INTRUDERS = ("paper", *SURROGATES, *VALIDATION, *UNSEEN)

GENERATOR = _FOLDER / "generator.npz"


def intruder_path(name: str) -> Path:
    return _FOLDER / f"{name}.pt"

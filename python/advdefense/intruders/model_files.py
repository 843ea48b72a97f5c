"""Loading and saving classifiers as TorchScript or `torch.export` files.

A model file is a program: load only those that you trust.
"""

import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from ..files import atomic_output
from ..pretrained import DEFAULT_INTRUDERS, SHIPPED_INTRUDERS, intruder_path
from .card import Card
from .classifier import Classifier

_CARD_ENTRY = "advdefense_card.json"
_EXPECTED = "a TorchScript file (torch.jit.save) or a .pt2 file (torch.export.save)"


def load_classifier(
    model: str | Path | None = None, classes: Sequence[str] | str | None = None, sps: int = 8
) -> Classifier:
    """Load a file, a shipped model by name, or by default the field model for `sps`.

    `classes`, in output order, is needed for a file with no card, which is then taken to expect
    128 samples at unit power and at `sps` samples per symbol.
    """
    if not model:
        if sps not in DEFAULT_INTRUDERS:
            raise ValueError(f"the shipped models expect 4 or 8 samples per symbol, not {sps}")
        model = DEFAULT_INTRUDERS[sps]
    path = intruder_path(str(model)) if model in SHIPPED_INTRUDERS else Path(model).expanduser()
    if not path.is_file():
        raise ValueError(
            f"no model file {path}; expected {_EXPECTED}, or one of {', '.join(SHIPPED_INTRUDERS)}"
        )
    network, card_text = read_network(path)
    if isinstance(classes, str):
        classes = classes.split(",") if classes else None
    if card_text:
        card = Card.from_json(card_text)
        if classes and replace(card, classes=tuple(classes)) != card:
            raise ValueError(f"the card of {path} lists other classes: {', '.join(card.classes)}")
    elif classes:
        card = Card(tuple(classes), sps=sps)
    else:
        raise ValueError(f"{path} has no card, so give its classes in the order of its outputs")
    classifier = Classifier(str(model), network, card)
    check_shapes(classifier)
    return classifier


def load_models(
    models: Sequence[str | Path], classes: Sequence[str] | str | None, sps: int = 8
) -> list[Classifier]:
    """Load several. `classes` is for those of them that have no card."""
    return [load_classifier(model, None if _has_card(model) else classes, sps) for model in models]


def _has_card(model: str | Path) -> bool:
    if model in SHIPPED_INTRUDERS or not zipfile.is_zipfile(model):
        return True  # loading it will tell what is wrong
    with zipfile.ZipFile(model) as archive:
        return any(name.endswith(_CARD_ENTRY) for name in archive.namelist())


def save_classifier(network: torch.nn.Module, card: Card, path: Path) -> None:
    """Write `torch.export` if `path` ends in .pt2, and TorchScript otherwise."""
    network = network.cpu().eval()
    example = torch.randn(3, 2, card.window)
    extra = {_CARD_ENTRY: card.to_json()}
    with atomic_output(path) as partial, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # TorchScript is deprecated, yet the more portable format
        if path.suffix == ".pt2":
            batch = {0: torch.export.Dim.DYNAMIC}
            program = torch.export.export(network, (example,), dynamic_shapes=(batch,))
            torch.export.save(program, partial, extra_files=extra)
        else:
            torch.jit.save(torch.jit.trace(network, example), partial, extra)
            _drop_source_locations(partial)


def copy_with_card(source: Path, card: Card, path: Path) -> None:
    """Write the model in `source`, in its own format, with `card` in place of any that it had."""
    with (
        atomic_output(path) as partial,
        zipfile.ZipFile(source) as old,
        zipfile.ZipFile(partial, "w") as new,
    ):
        names = [name for name in old.namelist() if not name.endswith(_CARD_ENTRY)]
        for name in names:
            new.writestr(name, old.read(name))
        new.writestr(f"{names[0].partition('/')[0]}/extra/{_CARD_ENTRY}", card.to_json())


def _drop_source_locations(path: Path) -> None:
    """TorchScript records the trainer's file paths, which a shared model should not carry."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            if not name.endswith(".debug_pkl"):
                archive.writestr(name, content)


def read_network(path: Path) -> tuple[torch.nn.Module, str | bytes]:
    """The network, and its card's text, which is empty if it has none."""
    extra = {_CARD_ENTRY: ""}
    try:
        with zipfile.ZipFile(path) as archive:
            entries = {Path(name).name for name in archive.namelist()}
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore")
            if "constants.pkl" in entries:
                network = torch.jit.load(file, "cpu", extra).eval()
            elif "archive_format" in entries:
                network = torch.export.load(file, extra_files=extra).module()
            else:
                raise ValueError("it holds no program; a bare state dict is not enough")
    except (zipfile.BadZipFile, OSError, RuntimeError, ValueError) as error:
        raise ValueError(f"{path} is not {_EXPECTED}: {error}") from error
    for parameter in network.parameters():
        parameter.requires_grad_(False)
    return network, extra[_CARD_ENTRY]


def check_shapes(classifier: Classifier) -> None:
    """Raise, with what was expected, unless the network fits its card."""
    card = classifier.card
    shape = card.layout.replace("x", ", ").replace("N", str(card.window))
    expected = (
        f"expected the model {classifier.name} to map float32 (batch, {shape}) "
        f"to {card.output} (batch, {len(card.classes)}), one for each class, at any batch size"
    )
    cure = "`advdefense wrap-model` adapts other forms"
    rng = torch.Generator().manual_seed(0)
    for batch in (2, 5):
        windows = torch.randn(batch, card.window, dtype=torch.complex64, generator=rng)
        try:
            output = classifier.output(windows)
        except Exception as error:  # the user's program may raise anything
            cause = str(error).strip().rpartition("\n")[2]
            raise ValueError(f"{expected}, but it failed: {cause}; {cure}") from error
        if not isinstance(output, torch.Tensor):
            raise ValueError(f"{expected}, but it returned a {type(output).__name__}; {cure}")
        if output.shape != (batch, len(card.classes)):
            raise ValueError(f"{expected}, but a batch of {batch} gave {tuple(output.shape)}")
        if not output.isfinite().all():
            raise ValueError(f"{expected}, but its outputs are not finite")
    is_distribution = bool((output >= 0).all() and (output.sum(1) - 1).abs().max() < 1e-3)
    if is_distribution != (card.output == "probabilities"):
        raise ValueError(f"{expected}, but it gave the other kind; {cure}")

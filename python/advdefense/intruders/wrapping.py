"""Works out the card for a user's own classifier."""

import itertools
from dataclasses import replace

import torch

from .card import LAYOUTS, OUTPUTS, Card
from .classifier import Classifier
from .model_files import check_shapes

_MOST_OUTPUTS = 8  # of a tuple


def fitting_cards(
    name: str, network: torch.nn.Module, card: Card, layout: str | None, output_index: int | None
) -> list[Classifier]:
    """The network under `card`, once for each layout and output that it runs with."""
    indices = [None, *range(_MOST_OUTPUTS)] if output_index is None else [output_index]
    fits, refusal = [], None
    for shape, index, output in itertools.product(
        [layout] if layout else LAYOUTS, indices, OUTPUTS
    ):
        candidate = Classifier(
            name, network, replace(card, layout=shape, output_index=index, output=output)
        )
        try:
            check_shapes(candidate)
            fits.append(candidate)
        except ValueError as error:
            refusal = refusal or error
    if not fits:
        cause = str(refusal).partition("; `advdefense")[0]
        raise ValueError(f"no layout fits; check --window and --classes. At first, {cause}")
    return fits

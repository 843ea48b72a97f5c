"""Works out the card for a user's own network."""

import itertools
from dataclasses import replace

from .card import LAYOUTS, OUTPUTS
from .checks import MisfitError, check_repeatable, check_shapes, clean_accuracy, for_any_batch
from .classifier import Classifier

_MOST_OUTPUTS = 8  # of a tuple


def fit_card(draft: Classifier, layout: str | None, output_index: int | None) -> Classifier:
    """Complete a card by trial. Of several forms that run, the most accurate is taken.

    Parameters:
        draft: the network, under a card with the right classes, window and scaling.
        layout, output_index: the only ones to try, or None to try them all.
    """
    indices = [None, *range(_MOST_OUTPUTS)] if output_index is None else [output_index]
    fits, refusal = [], ""
    for shape in [layout] if layout else LAYOUTS:
        shaped = for_any_batch(replace(draft, card=replace(draft.card, layout=shape)))
        for index, output in itertools.product(indices, OUTPUTS):
            fit = replace(shaped, card=replace(shaped.card, output_index=index, output=output))
            try:
                check_shapes(fit)
                fits.append(fit)
            except MisfitError as error:
                refusal = refusal or error.cause
    if not fits:
        raise ValueError(f"no layout fits; check --window and --classes. At first, {refusal}")
    best = max(fits, key=lambda fit: clean_accuracy(fit) or 0.0) if len(fits) > 1 else fits[0]
    check_repeatable(best)
    return best

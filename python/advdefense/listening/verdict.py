"""Decides what a signal is called: the model's answer, or `unknown` with the reason."""

from collections.abc import Sequence

import numpy as np

from ..intruders.labels import UNKNOWN
from .alphabets import alphabets
from .examination import Evidence
from .listener import WIDE_FSK

_BINARY_FSK = {"GFSK", "CPFSK", "GMSK", WIDE_FSK}
_WEAKEST_DB = 8.0  # Es/N0: the 9 dB from which our models are trained, less the estimate's error
_FEWEST_SYMBOLS = 48  # with fewer, the symbol rate and the carrier are guesses
_DECISIVE = 7.0  # nats between the listener's two best fits: odds of 1,000 to 1
# Nats a window between the model's two best classes: odds of 1.1, 2.7 and 12 to 1.
_TIED = 0.1
_LEANING = 1.0
_SURE = 2.5


def listener_label(evidence: Evidence) -> str:
    """The alphabet that fits decisively better than every other, if one does."""
    first, second, *_ = [*sorted(evidence.fits.values(), reverse=True), 0.0, 0.0]
    is_clear = first - second > _DECISIVE and not evidence.flaw
    is_clear &= evidence.is_timed or evidence.is_clean
    return evidence.heard if evidence.heard and is_clear else UNKNOWN


def decide(evidence: Evidence, classes: Sequence[str]) -> tuple[str, str | None]:
    """The label, and the reason if it is `unknown`."""
    if evidence.log_probabilities is None or not evidence.rate:
        return UNKNOWN, evidence.flaw
    answer = classes[int(evidence.log_probabilities.argmax())]
    is_measured = not evidence.is_assumed
    if evidence.power < 10 ** (_WEAKEST_DB / 10) * evidence.noise * evidence.rate:
        return UNKNOWN, "too weak"
    if is_measured and (evidence.stop - evidence.start) * evidence.rate < _FEWEST_SYMBOLS:
        return UNKNOWN, "too short"
    # A user's model may know what the listener does not, such as OOK or AM.
    is_checkable = answer in {*_BINARY_FSK, "4FSK", "OQPSK", *(a.name for a in alphabets())}
    if evidence.flaw and is_checkable:
        return UNKNOWN, evidence.flaw

    second, first = np.sort(evidence.log_probabilities)[-2:] / evidence.votes.total()
    heard = listener_label(evidence)
    agrees = heard == answer or (
        {heard, answer} <= _BINARY_FSK and (heard not in classes or heard == WIDE_FSK)
    )
    if agrees:
        return answer, None
    if not evidence.is_timed and answer != evidence.heard:
        return UNKNOWN, "the symbol rate is in doubt"
    # Only a clean fit may overrule: a defence distorts the symbols, and its decoy must show.
    if is_checkable and evidence.is_clean and heard != UNKNOWN:
        if heard not in classes:
            return UNKNOWN, "none of the model's classes"
        if first - second < _SURE:
            return UNKNOWN, "the model is unsure, and the listener disagrees"
    runner_up = classes[int(evidence.log_probabilities.argsort()[-2])]
    if heard == runner_up and first - second < _LEANING:
        return UNKNOWN, "the model is unsure, and the listener disagrees"
    if first - second < _TIED + is_measured * 2 / evidence.votes.total():
        return UNKNOWN, "the model is unsure"
    return answer, None

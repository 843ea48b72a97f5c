"""Confidence intervals."""

import math

import numpy as np
from scipy.stats import binomtest

_Z_95 = 1.959964
_UNSEEN_BURST = 12  # errors; a few cannot show how large bursts are, so one more is allowed for


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson interval of a proportion of independent trials; 0 to 1 with no trials."""
    if not trials:
        return 0.0, 1.0
    interval = binomtest(int(successes), int(trials)).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)


def burst_error_interval(errors: np.ndarray, bits: int) -> tuple[float, float]:
    """The 95% interval of a BER, from the `errors` in each of some equal frames of `bits` in all.

    Behind a Viterbi decoder errors come in bursts, so this is Wilson's interval on bursts, whose
    size the spread between frames gives. `ber_probe` does the same on a stream.
    """
    total, ratio = float(errors.sum()), 1.0
    if 0 < total < bits and len(errors) > 1:
        ratio = max(1.0, len(errors) * float(errors.var(ddof=1)) / (total * (1 - total / bits)))
    burst = (total * ratio + _UNSEEN_BURST**2) / (total + _UNSEEN_BURST)
    bursts, trials, z2 = total / burst, bits / burst, _Z_95**2
    centre = (bursts + z2 / 2) / (trials + z2)
    half = math.sqrt(z2 * (bursts * (trials - bursts) / trials + z2 / 4)) / (trials + z2)
    return centre - half if total else 0.0, min(centre + half, 1.0)

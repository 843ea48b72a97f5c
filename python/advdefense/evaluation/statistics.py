"""Confidence intervals."""

from scipy.stats import binomtest


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson interval of a proportion of independent trials; 0 to 1 with no trials."""
    if not trials:
        return 0.0, 1.0
    interval = binomtest(int(successes), int(trials)).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)

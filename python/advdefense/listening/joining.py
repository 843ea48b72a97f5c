"""Joins the stretches of one transmission, so that its evidence is pooled."""

from dataclasses import replace

from .evidence import Evidence, differ, distance

_GAP = 8  # independent samples between two stretches; our own frames leave 20 or more
_FRAGMENT = 96  # independent samples: too few to be trusted against a longer neighbour


def can_continue(evidence: Evidence, position: float) -> bool:
    return (position - evidence.stop) * evidence.width < _GAP


def joined(stretches: list[Evidence]) -> list[Evidence]:
    """`stretches` are in order of their starts."""
    ended: list[Evidence] = []
    running: list[Evidence] = []
    for new in stretches:
        ended += [old for old in running if not can_continue(old, new.start)]
        running = [old for old in running if can_continue(old, new.start)]
        for index, old in enumerate(running):
            if _continues(old, new):
                running[index] = _pooled(old, new)
                break
        else:
            running.append(new)
    return sorted(ended + running, key=lambda evidence: evidence.start)


def _is_fragment(evidence: Evidence) -> bool:
    return (evidence.stop - evidence.start) * evidence.width < _FRAGMENT


def _continues(old: Evidence, new: Evidence) -> bool:
    if old.latest_centre is not None:
        old = replace(old, centre=old.latest_centre)
    if distance(old, new) > max(old.width, new.width) / 2:
        return False
    if _is_fragment(old) != _is_fragment(new):  # such as a preamble, or a transmitter's ramp
        return 0.05 < old.power / new.power < 20
    is_alike = old.rate or (old.heard == new.heard and 0.5 < old.width / new.width < 2)
    return bool(is_alike) and not differ(old, new)


def _pooled(old: Evidence, new: Evidence) -> Evidence:
    main, other = sorted((old, new), key=lambda evidence: evidence.start - evidence.stop)
    pooled = replace(main, start=old.start, stop=max(old.stop, new.stop), latest_centre=new.centre)
    if _is_fragment(other) and not _is_fragment(main):
        return replace(pooled, latest_centre=main.latest_centre)
    share = (other.stop - other.start) / (old.stop - old.start + new.stop - new.start)
    pooled.centre += share * ((other.centre - main.centre + 0.5) % 1 - 0.5)
    pooled.width += share * (other.width - main.width)
    pooled.power += share * (other.power - main.power)
    pooled.noise += share * (other.noise - main.noise)
    if main.log_probabilities is not None and other.log_probabilities is not None:
        pooled.log_probabilities = main.log_probabilities + other.log_probabilities
        pooled.judged = main.judged + other.judged
    if main.votes is not None and other.votes is not None:
        pooled.votes = main.votes + other.votes
    pooled.is_timed = main.is_timed or other.is_timed
    pooled.is_perturbed = main.is_perturbed or other.is_perturbed
    # An alphabet that was not worth trying on a stretch explains nothing of it.
    names = sorted(main.fits.keys() | other.fits.keys())
    pooled.fits = {name: main.fits.get(name, 0) + other.fits.get(name, 0) for name in names}
    pooled.fitted = main.fitted + other.fitted
    return pooled

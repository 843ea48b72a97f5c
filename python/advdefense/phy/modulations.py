"""The eight modulations: their names, Gray maps and modulation indices."""

import re
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Modulation:
    """A unit-power alphabet. `points[v]` is sent for the bit group of value v, first bit highest.

    For FSK the points are the signs of the frequency deviation.
    """

    name: str
    points: tuple[complex, ...]
    fsk_index: float = 0.0  # h: the phase advances by pi * h in a symbol
    gaussian_bt: float = 0.0  # 0 for a rectangular frequency pulse

    @property
    def bits_per_symbol(self) -> int:
        return len(self.points).bit_length() - 1

    @property
    def is_fsk(self) -> bool:
        return self.fsk_index > 0


def _gray_order(values: np.ndarray) -> np.ndarray:
    """Place `values` so that neighbours sit at indices that differ in one bit."""
    position = np.arange(len(values))
    return values[np.argsort(position ^ (position >> 1))]


def _unit_power(points: np.ndarray) -> tuple[complex, ...]:
    return tuple(complex(point) for point in points / np.sqrt(np.mean(np.abs(points) ** 2)))


def _levels(count: int) -> np.ndarray:
    return _gray_order(np.arange(1.0 - count, count, 2))


def _square_qam(side: int) -> tuple[complex, ...]:
    return _unit_power(np.add.outer(_levels(side), 1j * _levels(side)).ravel())


_ANTIPODAL = _unit_power(_levels(2))

MODULATIONS = {
    modulation.name: modulation
    for modulation in (
        Modulation("GFSK", _ANTIPODAL, fsk_index=1.0, gaussian_bt=0.35),
        Modulation("CPFSK", _ANTIPODAL, fsk_index=0.5),
        Modulation("8PSK", _unit_power(_gray_order(np.exp(2j * np.pi * np.arange(8) / 8)))),
        Modulation("BPSK", _ANTIPODAL),
        Modulation("QPSK", _square_qam(2)),
        Modulation("PAM4", _unit_power(_levels(4))),
        Modulation("QAM16", _square_qam(4)),
        Modulation("QAM64", _square_qam(8)),
    )
}
NAMES = tuple(MODULATIONS)

_SPELLINGS = {
    "PSK8": "8PSK",
    "2PSK": "BPSK",
    "PSK2": "BPSK",
    "4PSK": "QPSK",
    "PSK4": "QPSK",
    "4QAM": "QPSK",
    "QAM4": "QPSK",
    "4PAM": "PAM4",
    "16QAM": "QAM16",
    "64QAM": "QAM64",
} | {name: name for name in NAMES}


def canonical_name(name: str) -> str:
    """Our spelling of a class name; a class that we do not send keeps its own.

    >>> canonical_name("16-qam"), canonical_name("AM-DSB")
    ('QAM16', 'AM-DSB')
    """
    return _SPELLINGS.get(re.sub(r"[\s_-]", "", name.upper()), name.strip())


def find_modulation(name: str) -> Modulation:
    """The modulation called `name`, in any case and usual spelling."""
    if not isinstance(name, str) or canonical_name(name) not in MODULATIONS:
        raise ValueError(f"unknown modulation {name!r}; expected one of {', '.join(NAMES)}")
    return MODULATIONS[canonical_name(name)]

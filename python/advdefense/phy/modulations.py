"""The modulations that we can send. A new one is one entry in `MODULATIONS`."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# The classes of Hameed, György and Gündüz, in the order of the paper's network's outputs.
PAPER_CLASSES = ("GFSK", "CPFSK", "8PSK", "BPSK", "QPSK", "PAM4", "QAM16", "QAM64")


@dataclass(frozen=True)
class Modulation:
    """An alphabet of symbols, and the way in which they are sent.

    Parameters:
        name: Our spelling. Its number may also stand at the other end, as in 16QAM.
        points: `points[v]` is sent for the group of bits whose value is v, first bit highest.
            They have unit power, but for FSK, where they are the frequency deviations in units
            of h / 2 cycles a symbol.
        fsk_index: The modulation index h, or 0 for a linear modulation.
        gaussian_bt: The bandwidth-time product of FSK's Gaussian filter, or 0 for no filter.
        staggered: Whether the quadrature part is sent half a symbol late.
        turn: How far the constellation turns from each symbol to the next, in cycles.
        aliases: Other names that mean the same.
    """

    name: str
    points: tuple[complex, ...]
    fsk_index: float = 0.0
    gaussian_bt: float = 0.0
    staggered: bool = False
    turn: float = 0.0
    aliases: tuple[str, ...] = ()

    @property
    def bits_per_symbol(self) -> int:
        return len(self.points).bit_length() - 1

    @property
    def is_fsk(self) -> bool:
        return self.fsk_index > 0

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """For each point, the steps to its four nearest, and which of those noise is apt to take.

        Those are the steps shorter than a square grid's diagonal, which crosses two boundaries.
        """
        steps = np.array(self.points) - np.array(self.points)[:, None]
        steps = np.take_along_axis(steps, np.abs(steps).argsort(1)[:, 1:5], 1)
        return steps, np.abs(steps) < 1.4 * np.abs(steps).min()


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


def _rings(radii: tuple[float, ...], rings: str, degrees: str) -> tuple[complex, ...]:
    """Points from the index of each one's ring, and its angle."""
    magnitudes = np.array([radii[int(ring)] for ring in rings.replace(" ", "")])
    return _unit_power(magnitudes * np.exp(1j * np.radians(np.array(degrees.split(), float))))


_ANTIPODAL = _unit_power(_levels(2))
# The rings and bit labels of DVB-S2 (ETSI EN 302 307), with the radii of its rate 3/4 code.
_APSK16 = _rings(
    (1, 2.85),
    "1111 1111 1111 0000",
    "45 -45 135 -135 15 -15 165 -165 75 -75 105 -105 45 -45 135 -135",
)
_APSK32 = _rings(
    (1, 2.84, 5.27),
    "11111111 22222222 10101010 22222222",
    "45 75 -45 -75 135 105 -135 -105  22.5 67.5 -45 -90 135 90 -157.5 -112.5 "
    "15 45 -15 -45 165 135 -165 -135  0 45 -22.5 -67.5 157.5 112.5 180 -135",
)

MODULATIONS = {
    modulation.name: modulation
    for modulation in (
        Modulation("GFSK", _ANTIPODAL, fsk_index=1.0, gaussian_bt=0.35),
        Modulation("CPFSK", _ANTIPODAL, fsk_index=0.5, aliases=("MSK",)),
        Modulation("8PSK", _unit_power(_gray_order(np.exp(2j * np.pi * np.arange(8) / 8)))),
        Modulation("BPSK", _ANTIPODAL, aliases=("2PSK",)),
        Modulation("QPSK", _square_qam(2), aliases=("4PSK", "4QAM")),
        Modulation("PAM4", _unit_power(_levels(4))),
        Modulation("QAM16", _square_qam(4)),
        Modulation("QAM64", _square_qam(8)),
        Modulation("GMSK", _ANTIPODAL, fsk_index=0.5, gaussian_bt=0.35),
        Modulation("4FSK", tuple(map(complex, _levels(4))), fsk_index=0.5, aliases=("4CPFSK",)),
        Modulation("OQPSK", _square_qam(2), staggered=True, aliases=("offset QPSK", "SQPSK")),
        Modulation("PI4QPSK", _square_qam(2), turn=1 / 8, aliases=("PI4DQPSK", "QPSK PI4")),
        Modulation("APSK16", _APSK16),
        Modulation("APSK32", _APSK32),
    )
}
ALL_CLASSES = tuple(MODULATIONS)


def _spelling(name: str) -> str:
    """The name in capitals, with no separators and with its number last."""
    joined = re.sub(r"[\s_/-]", "", name.lower().replace("π", "pi").upper())
    return re.sub(r"^(\d+)(\D+)$", r"\2\1", joined)


_SPELLINGS = {
    _spelling(alias): name
    for name, modulation in MODULATIONS.items()
    for alias in (name, *modulation.aliases)
}


def canonical_name(name: str) -> str:
    """Our spelling of a class name; a class that we do not send keeps its own.

    >>> canonical_name("16-qam"), canonical_name("AM-DSB")
    ('QAM16', 'AM-DSB')
    """
    return _SPELLINGS.get(_spelling(name), name.strip())


def find_modulation(name: str) -> Modulation:
    """The modulation called `name`, in any case and usual spelling."""
    if not isinstance(name, str) or canonical_name(name) not in MODULATIONS:
        raise ValueError(f"unknown modulation {name!r}; expected one of {', '.join(MODULATIONS)}")
    return MODULATIONS[canonical_name(name)]

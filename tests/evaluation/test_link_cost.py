import numpy as np
import pytest
from gnuradio.advdefense.evaluation.link_cost import (
    BerPoint,
    eb_n0_db,
    find_threshold,
    ideal_ber,
    sent_frames,
    synchronised_ber,
)
from gnuradio.advdefense.evaluation.signal_quality import out_of_band_db, peak_to_average_db
from gnuradio.advdefense.flowgraphs.link import Link
from support import noise

# Where the ideal link's coded BER is near 3e-3, so that few bits give a steady figure.
STEEP_SNR_DB = {"GFSK": -2.2, "CPFSK": -2.8, "BPSK": -6.2, "8PSK": 1.3, "QAM64": 8.8}


@pytest.mark.parametrize("name", STEEP_SNR_DB)
def test_the_receiver_is_within_1_db_of_ideal_and_the_defence_within_2_3_more(name):
    link, snr_db = Link(name), STEEP_SNR_DB[name]
    ideal = ideal_ber(link)(snr_db, 100_000)
    assert ideal.errors > 100
    for defense, allowance_db in ((None, 1.0), ({}, 2.3)):
        measure = synchronised_ber(link, sent_frames(link, defense, 8), 8)
        assert measure(snr_db + allowance_db, 80_000).ber < ideal.ber


def test_frames_that_are_never_found_count_as_guesses():
    link = Link("QPSK")
    assert synchronised_ber(link, sent_frames(link, None, 2), 2)(-30, 10_000).ber == pytest.approx(
        0.5, abs=0.02
    )


@pytest.mark.parametrize(("crossing_db", "floor"), [(-3.0, 0), (2.5, 0), (0.0, 1e-3)])
def test_the_search_finds_a_known_crossing_or_reports_a_floor(crossing_db, floor):
    def measure(snr_db, bits):
        ber = min(0.5, 1e-4 * 10 ** ((crossing_db - snr_db) / 1.3) + floor)
        return BerPoint(snr_db, round(ber * bits), bits)

    found = find_threshold(measure, Link("QPSK"), 10**7).snr_db
    assert found is None if floor else found == pytest.approx(crossing_db, abs=0.06)


def test_spectrum_and_peak_measures_match_white_noises_closed_forms(rng):
    samples = noise(rng, 400_000)
    assert out_of_band_db(samples, Link("QPSK").waveform) == pytest.approx(
        10 * np.log10(1 - 1.25 / 8), abs=0.03
    )
    assert peak_to_average_db(samples) == pytest.approx(10 * np.log10(np.log(1000)), abs=0.1)


def test_energy_per_bit_counts_the_code_and_every_symbol_of_a_frame(key_file):
    # At 8 samples a symbol, uncoded QPSK has an Eb/N0 of 6.02 dB over its SNR.
    assert eb_n0_db(Link("QPSK", ideal=True), 0) == pytest.approx(6.02 + 1.76, abs=0.04)
    plain, keyed = Link("QPSK"), Link("QPSK", key_file=key_file)
    on_air = [np.count_nonzero(sent_frames(link, None, 2)) for link in (plain, keyed)]
    longer_db = 10 * np.log10(on_air[1] / on_air[0])
    assert eb_n0_db(keyed, 0) - eb_n0_db(plain, 0) == pytest.approx(longer_db, abs=0.02)
    assert longer_db > 0.1


def test_the_kinds_of_qpsk_need_the_same_snr_on_the_ideal_link():
    bers = [ideal_ber(Link(name))(-3.6, 70_000).ber for name in ("QPSK", "OQPSK", "PI4QPSK")]
    assert 0 < max(bers) < 1.6 * min(bers)


def test_the_ideal_receiver_knows_the_gain_of_a_perturbed_signal(rng):
    link = Link("QAM64", ideal=True)
    clean = sent_frames(link, None, 2)
    far_tone = np.exp(0.8j * np.pi * np.arange(len(clean))).astype(np.complex64)
    assert ideal_ber(link, sent=(clean + far_tone) / np.float32(2**0.5))(30, 1).errors == 0

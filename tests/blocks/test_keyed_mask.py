import numpy as np
import pytest
from gnuradio import advdefense
from gnuradio.advdefense.defenses.keyed.frame import KEYED_FORMAT
from gnuradio.advdefense.defenses.keyed.keys import create_key_file
from gnuradio.advdefense.phy.modulations import MODULATIONS
from support import noise, power, run_into_sink, tag, tags_of, through


def symbols_of(name, count, rng):
    return rng.choice(np.complex64(MODULATIONS[name].points), count)


@pytest.mark.parametrize("chunk", [13, 100_000])
def test_round_trip_keeps_every_symbol_across_a_change_of_modulation(chunk, key_file, rng):
    symbols = np.r_[symbols_of("QAM64", 3000, rng), symbols_of("BPSK", 2305, rng)]
    mask = advdefense.keyed_mask("QAM64", key_file)
    masked = run_into_sink(symbols, mask, tags=[tag(3000, "modulation", "BPSK")], chunk=chunk)
    assert {key for _, key, _ in tags_of(masked)} == {"frame_len"}
    assert len(masked.data()) == 4 * KEYED_FORMAT.length

    opened = run_into_sink(
        np.complex64(masked.data()), advdefense.keyed_unmask(key_file), chunk=chunk
    )
    assert np.abs(np.complex64(opened.data()) - symbols).max() < 1e-3
    names = [(offset, value) for offset, key, value in tags_of(opened) if key == "modulation"]
    assert names == [(0, "QAM64"), (2304, "QAM64"), (3000, "BPSK"), (5304, "BPSK")]


def test_the_mix_costs_no_snr(key_file, rng):
    symbols = symbols_of("QAM16", 20 * 2304, rng)
    masked = through(symbols, advdefense.keyed_mask("QAM16", key_file))
    opened = through(masked + noise(rng, len(masked), 1), advdefense.keyed_unmask(key_file))
    assert -10 * np.log10(power(opened - symbols)) == pytest.approx(1, abs=0.1)


def test_recovers_at_the_next_frame_after_lost_symbols(key_file, rng):
    symbols = symbols_of("QPSK", 3 * 2304, rng)
    masked = through(symbols, advdefense.keyed_mask("QPSK", key_file))
    damaged = np.r_[noise(rng, 5000), np.delete(masked, np.s_[3500:3777])]
    unmask = advdefense.keyed_unmask(key_file)
    assert np.abs(through(damaged, unmask) - np.delete(symbols, np.s_[2304:4608])).max() < 1e-3
    assert (unmask.frames(), unmask.rejected()) == (2, 1)


def test_a_wrong_key_gives_nothing(key_file, tmp_path, rng):
    create_key_file(tmp_path / "other")
    masked = through(symbols_of("QPSK", 50 * 2304, rng), advdefense.keyed_mask("QPSK", key_file))
    unmask = advdefense.keyed_unmask(tmp_path / "other")
    assert len(through(masked, unmask)) == 0 and unmask.rejected() == 50


def test_fsk_no_key_and_bad_symbols_are_refused(key_file):
    with pytest.raises(ValueError, match="no symbols to mix"):
        advdefense.keyed_mask("GFSK", key_file)
    with pytest.raises(ValueError, match="no default key"):
        advdefense.keyed_mask("QPSK", "")
    mask = advdefense.keyed_mask("QPSK", key_file)
    assert len(through(np.full(3000, np.nan, np.complex64), mask)) == 0
    with pytest.raises(ValueError, match="finite"):
        mask.check()

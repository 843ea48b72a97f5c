"""Stock links behind the cloak, with their receivers unchanged."""

import pytest
from gnuradio.advdefense.evaluation.cloak.costs import CostPoint
from gnuradio.advdefense.evaluation.cloak.links import CASES, run_link, users_link
from gnuradio.advdefense.evaluation.cloak.motion import CHANNELS, packets_lost
from gnuradio.advdefense.evaluation.studies.runner import Run


@pytest.mark.parametrize("name", CASES)
def test_a_stock_link_works_behind_the_cloak(name):
    result = run_link(users_link(name, 30_000, 1), True, 30, CASES[name][0], 1)
    assert result.count >= 15 and result.rate <= (1e-3 if name == "narrowband FM" else 0)


def test_the_costs_meet_their_targets_at_the_widest_band(tmp_path):
    (row,) = CostPoint(0.7, 100).measure(Run(tmp_path))
    assert all(0.3 < row[f"cost_db_at_{snr_db}"] < 1.2 for snr_db in (5, 10))
    assert max(row["error_db"], row["multipath_error_db"]) < -30
    assert 1 < row["width"] < 1.4 and row["lowest_snr_db"] <= 2
    assert row["lowest_burst_snr_db"] <= 4 and row["delay_samples"] * 0.7 < 1500


@pytest.mark.parametrize("name", CHANNELS)
def test_gmsk_packets_come_through_a_moving_channel_as_the_bare_ones_do(name):
    bare, cloaked = (packets_lost(CHANNELS[name], on, 500, 1) for on in (False, True))
    assert cloaked <= bare + (25 if name.startswith("three paths") else 10)
    assert bare > 10 or not name.startswith(("Rayleigh", "three paths"))

"""Nothing here may depend on how well a defence does against the unseen intruders."""

import json

import numpy as np
import pytest
from gnuradio.advdefense.evaluation.scorecard.entries import (
    Entry,
    PerturbationMeter,
    link_conditions,
)
from gnuradio.advdefense.evaluation.scorecard.listeners import Listener
from gnuradio.advdefense.evaluation.scorecard.plan import Plan
from gnuradio.advdefense.evaluation.scorecard.privacy import PrivacyPoint
from gnuradio.advdefense.evaluation.studies.runner import Run
from gnuradio.advdefense.phy.modulations import PAPER_CLASSES
from support import CLASSES, Adapted, call, save_failing, save_traced


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scorecard")
    good = save_traced(Adapted(), folder / "<b>$good$.pt")
    broken = save_failing(Adapted(after=lambda y: y.roll(1, 1)), folder / "broken.pt")
    models = "--model", good, "--model", broken, "--classes", CLASSES
    text = call("scorecard", "--quick", "-o", folder, *models).text
    data = json.loads((folder / "scorecard/summary.json").read_text())
    return data, text, (folder / "scorecard/report.html").read_text(), str(good), str(broken)


def test_it_credits_only_models_that_work(quick):
    data, text, _, good, broken = quick
    rows = {
        row["intruder"]: row
        for row in data["privacy"]
        if (row["defense"], row["snr_db"]) == ("generator", 20)
    }
    groups = {row["group"] for row in rows.values()}
    assert {"surrogate", "unseen", "patient", "retrained", "resilient", "yours"} < groups
    assert rows[good]["clean_accuracy"] > 0.85 > 0.35 > rows[good]["relabelled"]
    assert rows[broken]["accuracy"] is None and "no credit" in text


def test_it_shows_the_listener_who_sees_through_the_generator(quick):
    data = quick[0]
    assert data["version"] == 1 and set(data["defenses"]) == {"none", "generator", "keyed"}
    generator = data["defenses"]["generator"]
    assert generator["strongest_accuracy"] > 0.9 and "does not stop" in data["verdict"][0]
    heard = [
        row["accuracy"]
        for row in data["listening"]
        if (row["defense"], row["class_set"], row["classes"]) == ("generator", "paper", 8)
    ]
    assert generator["strongest_accuracy"] >= max(filter(None, heard))
    assert 0 < generator["spr_lowest_db"] < generator["spr_highest_db"]


def test_keyed_mode_holds_where_its_control_leaks_and_pays_for_its_longer_frames(quick):
    data = quick[0]
    assert all(row["low"] <= row["accuracy"] <= row["high"] for row in data["keyed"])
    (longest,) = (r for r in data["keyed"] if (r["intruder"], r["samples"]) == ("field", 65536))
    assert longest["clean_accuracy"] > 0.8 > 0.45 > longest["accuracy"]
    costs = {row["defense"]: row for row in data["costs"]}
    assert set(costs) == {"ideal", "none", "generator", "keyed"}
    more_snr_db = costs["keyed"]["snr_db"] - costs["none"]["snr_db"]
    assert costs["keyed"]["link_cost_db"] > more_snr_db + 0.1


def test_the_page_stands_alone_leads_with_the_verdict_and_keeps_names_as_text(quick):
    page = quick[2]
    assert (
        page.index("the strongest listener") < page.index("data:image/png") < page.index("<table")
    )
    assert "&lt;b&gt;$good$" in page and "<b>" not in page and 'src="http' not in page
    assert quick[0]["stock"][0]["receiver"] in page


def test_pooling_sums_log_probabilities_and_our_listeners_know_the_classes_in_use():
    windows = np.array([[0.3, 0.2, 0.5], [0.3, 0.2, 0.5], [0.001, 0.099, 0.9], [0.3, 0.2, 0.5]])

    def accuracy(group, samples):
        listener = Listener("", group, ("BPSK", "QPSK", "OFDM"), 128, lambda _: windows)
        evidence = listener.evidence(np.zeros((1, 512)))
        row = listener.listening_for(samples).score(evidence, np.array([1]), ("BPSK", "QPSK"))
        return row["accuracy"]

    assert (accuracy("unseen", 128), accuracy("unseen", 512), accuracy("yours", 512)) == (
        0.25,
        1,
        0,
    )


def test_the_measured_spr_is_the_papers_budget(rng):
    meter = PerturbationMeter()
    Entry("pdms", decoy="QAM64").traffic(link_conditions(8, ("QPSK",)), 1, rng, meter)
    assert meter.ratios_db() == {"QPSK": pytest.approx(10 * np.log10(128 / 9), abs=0.7)}


def test_the_papers_methods_also_run_with_a_decoy(tmp_path):
    plan = Plan(("pdms", "rni"))
    points = [point for point in plan.points(Run(tmp_path)) if isinstance(point, PrivacyPoint)]
    assert {point.entry.name for point in points} == {"none", "pdms", "pdms with decoy", "rni"}
    assert plan.covered[:8] == PAPER_CLASSES

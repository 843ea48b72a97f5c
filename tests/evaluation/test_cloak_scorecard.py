import numpy as np
import pytest
from gnuradio.advdefense.evaluation.cloak.inputs import INPUTS
from gnuradio.advdefense.evaluation.cloak.privacy import PrivacyPoint, frame_features
from scipy.stats import f_oneway
from support import call


def test_the_quick_scorecard_tells_bare_inputs_apart_but_not_cloaked_ones(tmp_path):
    result = call("scorecard", "--defense", "cloak", "--quick", "-o", tmp_path).data
    listeners = result["listeners"]
    assert max(row["clean_accuracy"] for row in listeners) > 0.7
    assert np.mean([row["accuracy"] for row in listeners]) < result["chance"] + 0.1
    assert len(result["links"]) == 10 and (tmp_path / "scorecard-cloak/listeners.png").exists()


def test_the_cloak_is_judged_alone(tmp_path):
    with pytest.raises(ValueError, match="no other defence"):
        call("scorecard", "--defense", "cloak", "--defense", "keyed", "-o", tmp_path)


def test_no_feature_of_a_frame_depends_on_the_input(rng):
    streams, _ = PrivacyPoint((), True, 0, 0)._sent(8, rng)
    features = frame_features(streams).reshape(len(INPUTS), 8, -1)
    assert f_oneway(*features).pvalue.min() > 1e-8  # of about 50, under fresh nonces

import pytest
import torch
from gnuradio.advdefense.attacks.choices import on_best
from gnuradio.advdefense.attacks.criteria import away_from, margin, towards
from gnuradio.advdefense.attacks.descent import Descent, gradient
from gnuradio.advdefense.attacks.restarts import best_of, turned_stretch


def test_the_criteria_are_the_log_odds():
    logits = torch.tensor([[0.1, 0.2, 0.7], [0.5, 0.25, 0.25]]).log() + 3
    assert away_from(torch.tensor([0, 1]))(logits).exp().tolist() == pytest.approx([9, 3])
    assert towards(2)(logits).exp().tolist() == pytest.approx([7 / 3, 1 / 3])
    assert margin(torch.tensor([2, 1]))(logits).exp().tolist() == pytest.approx([2 / 7, 2])


ONES, FIRST = torch.ones(1, 64, dtype=torch.complex64), torch.zeros(1, dtype=torch.long)


def against(*rivals):
    """A model whose class 0 has logit 0, and whose others are functions of the perturbation."""
    return lambda x: torch.stack([0 * x.real.sum(1), *(rival(x - 1) for rival in rivals)], 1)


def test_momentum_crosses_a_dip_that_stops_plain_steps():
    def direction(at):
        return torch.where((at.real - 0.3).abs() < 0.06, -1, 1).to(at)

    start = torch.zeros(1, 1, dtype=torch.complex64)
    assert Descent(1.0, 0.1).ascend(direction, start).real < 0.35
    assert Descent(1.0, 0.1, momentum=0.9).ascend(direction, start).real == pytest.approx(1)


def test_the_best_iterate_is_kept_when_the_descent_moves_on():
    model = against(lambda at: -1 - (at.real.sum(1) / 8 - 0.55).abs())  # steps: 0.5, 1, 0.5, 1
    found = best_of(Descent(1.0, 0.5, 4), model, ONES, FIRST)
    assert found.real.sum() / 8 == pytest.approx(0.5)


def test_each_wrong_class_is_aimed_at():
    near_but_out_of_reach, far = lambda at: at.real.sum(1) / 80 - 1, lambda at: at.imag.sum(1) - 6
    model = against(near_but_out_of_reach, far)
    assert model(ONES + best_of(Descent(1.0, 0.2, 5), model, ONES, FIRST)).argmax(1) == 2


def test_a_restart_leaves_a_point_with_no_gradient():
    model, descent = against(lambda at: at.abs().square().sum(1) - 3), Descent(2.0, 0.5, 5)
    assert not best_of(descent, model, ONES, FIRST).any()
    assert model(ONES + best_of(descent, model, ONES, FIRST, starts=2)).argmax(1) == 1


def test_a_turned_stretch_keeps_the_envelope_and_the_bound():
    added = turned_stretch(ONES, torch.pi / 2, 3.0, torch.Generator().manual_seed(0))
    assert torch.allclose((ONES + added)[added != 0], torch.full((4,), 1j), atol=1e-6)


def test_a_choice_is_exact_but_has_a_gradient():
    candidates = torch.tensor([[[3.0, 0.0], [0.0, 3.0]]])  # each its own logits

    def logits(scores):
        return on_best(lambda rows: rows, candidates, scores)

    scores = torch.tensor([[1.0, 0.0]])
    assert logits(scores).tolist() == logits(scores.clone().requires_grad_()).tolist() == [[3, 0]]
    slope = gradient(lambda at: margin(FIRST)(logits(at)), scores)[0]
    assert slope[0] < 0 < slope[1]

import pytest
import torch
from gnuradio.advdefense.attacks.criteria import away_from, towards
from gnuradio.advdefense.attacks.descent import Descent
from gnuradio.advdefense.attacks.restarts import best_of


def test_the_criteria_are_the_log_odds():
    logits = torch.tensor([[0.1, 0.2, 0.7], [0.5, 0.25, 0.25]]).log() + 3
    assert away_from(torch.tensor([0, 1]))(logits).exp().tolist() == pytest.approx([9, 3])
    assert towards(2)(logits).exp().tolist() == pytest.approx([7 / 3, 1 / 3])


@pytest.mark.parametrize(("norm", "rule", "top"), [("l2", "gradient", 1), ("linf", "sign", 8)])
def test_a_random_start_leaves_a_point_with_no_gradient(norm, rule, top):
    def loss(at):
        return torch.view_as_real(at).square().sum((1, 2))

    descent, like = Descent(1.0, 0.5, 5, rule, norm), torch.ones(3, 4, dtype=torch.complex64)
    assert not best_of(descent, loss, like).any()
    assert loss(best_of(descent, loss, like, starts=2)).tolist() == pytest.approx([top] * 3)


def test_each_row_keeps_its_best_start():
    def loss(at):
        return (7 * at.real).cos().sum(1) + (5 * at.imag + 2).sin().sum(1) + at.real.sum(1)

    descent, like = Descent(2.0, 0.05), torch.ones(32, 2, dtype=torch.complex64)
    one, few, many = (loss(best_of(descent, loss, like, starts)) for starts in (1, 3, 9))
    assert (few >= one).all() and (many >= few).all() and many.mean() > few.mean() > one.mean()

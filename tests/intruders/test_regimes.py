import torch
from gnuradio.advdefense.intruders.fast_paper_cnn import FastPaperCnn
from gnuradio.advdefense.intruders.regimes import PAPER_SNRS_DB, curriculum_snrs, train_on_snrs
from gnuradio.advdefense.optimisation import Schedule


def test_the_curriculum_starts_at_20_db_and_adds_one_snr_a_stage():
    stages = [curriculum_snrs(PAPER_SNRS_DB, step, 42) for step in range(42)]
    assert stages[0] == stages[1] == [20]
    assert stages[2] == [20, 18]
    assert stages[-1] == list(range(20, -21, -2))


def heard_in_training(snrs_db, **options):
    """For each step and window, the share of its power outside the signal's band."""
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(256, 8))
    shares = []

    def note(module, inputs):
        power = torch.fft.fft(torch.complex(*inputs[0].unbind(1))).abs().square()
        shares.append(power[:, 32:96].sum(1) / power.sum(1))

    network.register_forward_pre_hook(note)
    train_on_snrs(network, snrs_db, Schedule(4, seed=0), **options)
    return torch.stack(shares)


def test_noisy_windows_come_at_once_when_shuffled_and_late_in_a_curriculum():
    shuffled, ordered = (
        (heard_in_training((-20, 20), curriculum=flag) > 0.2).float().mean(1)
        for flag in (False, True)
    )
    assert ((shuffled - 0.5).abs() < 0.15).all()
    assert (ordered[:2] == 0).all()
    assert ((ordered[2:] - 0.5).abs() < 0.15).all()


def test_an_adversary_gets_half_of_each_batch():
    tone = torch.tensor([1, -1 + 0j]).repeat(64)
    shares = heard_in_training((20,), adversary=lambda windows, labels: windows + 3 * tone)
    assert ((shares > 0.5).sum(1) == 64).all()


def test_the_fast_cnn_computes_the_plain_one_and_low_precision_keeps_its_gradient():
    torch.manual_seed(0)
    exact, rough = FastPaperCnn(8), FastPaperCnn(8, low_precision=True)
    rough.load_state_dict(exact.state_dict())
    iq = torch.randn(4, 2, 128, requires_grad=True)
    torch.testing.assert_close(exact(iq), exact.plain(iq))
    slopes = [torch.autograd.grad(net(iq)[:, 0].sum(), iq)[0].flatten() for net in (exact, rough)]
    assert torch.cosine_similarity(*slopes, dim=0) > 0.95

"""The block that attacks a simulated stream, to test a receiver's classifier."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..attacks.adversary import Adversary
from ..attacks.attack import DEFAULT_PSR_DB, Attack
from ..bindings.native_blocks import END_TAG, pad_end
from ..intruders.model_files import load_classifier
from ..intruders.threads import use_one_torch_thread
from ..resilience.methods import at_any_level, build_method
from ..resilience.model_files import load_networks
from ..resilience.windows import CLASSES, WINDOW
from .failure import WORK_DONE, Fallible, stops_on_error


class _adversarial_channel(Fallible, gr.sync_block):
    """Takes whole windows. A window of padding behind the stream completes its last one."""

    def __init__(self, adversary: Adversary) -> None:
        gr.sync_block.__init__(self, "adversarial_channel", [np.complex64], [np.complex64])
        self.set_output_multiple(adversary.window)
        self.adversary, self.enabled = adversary, True

    def start(self) -> bool:
        use_one_torch_thread()
        return True

    @stops_on_error
    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        samples = inputs[0]
        for tag in self.get_tags_in_window(0, 0, len(samples), pmt.intern(END_TAG)):
            samples = samples[: tag.offset - self.nitems_read(0)]
        outputs[0][: len(samples)] = self.adversary.interfere(samples) if self.enabled else samples
        return len(samples) or WORK_DONE


class adversarial_channel(gr.hier_block2):
    """Adds an adversarial perturbation, `psr_db` above the power of each window of the stream.

    Every sample comes out, with its tags. On any failure the flowgraph stops, and `error` and
    `check()` give the cause.

    Parameters:
        psr_db: the perturbation-to-signal power ratio.
        attack: "fgsm", "pgd", "pgd-l2" or "adaptive".
        target: the class to steer to. The default is any but the one that is seen.
        model: a file of `train mixture-gan`, whose substitute is attacked.
        classifier, classes: attack this instead. It is any model that has a gradient.
        victim: attack this method of the resilient classifier in `model` instead.
        steps: of each descent.
        enabled: False passes the stream unchanged.
    """

    def __init__(
        self,
        psr_db: float = DEFAULT_PSR_DB,
        attack: str = "fgsm",
        target: str | None = None,
        model: str | Path | None = None,
        *,
        classifier: str | Path | None = None,
        classes: Sequence[str] | str | None = None,
        victim: str | None = None,
        steps: int = 20,
        enabled: bool = True,
    ) -> None:
        signature = gr.io_signature(1, 1, gr.sizeof_gr_complex)
        gr.hier_block2.__init__(self, "adversarial_channel", signature, signature)
        plan = Attack(attack, psr_db, steps)
        if classifier and (model or victim):
            raise ValueError("give a classifier, or a model and its victim, to attack, not both")
        if classifier:
            own = load_classifier(classifier, classes)
            own.check_gradient()
            adversary = Adversary(own.logits, own.card.classes, own.card.window, plan, target)
        elif classes:
            raise ValueError("classes describe a classifier, and none is given")
        else:
            networks = load_networks(model)
            logits = build_method(victim, networks) if victim else at_any_level(networks.substitute)
            adversary = Adversary(logits, CLASSES, WINDOW, plan, target)
        self._core, self._lock = _adversarial_channel(adversary), threading.Lock()
        self.set_enabled(enabled)
        self.connect(self, pad_end(adversary.window, self._core), self._core, self)

    @property
    def error(self) -> Exception | None:
        return self._core.error

    def check(self) -> None:
        """Raise the error that stopped this block, if one did."""
        self._core.check()

    def set_enabled(self, enabled: bool) -> None:
        self._core.enabled = bool(enabled)

    def set_psr_db(self, psr_db: float) -> None:
        self._change(psr_db=psr_db)

    def set_attack(self, attack: str) -> None:
        self._change(method=attack)

    def set_target(self, target: str | None) -> None:
        with self._lock:
            self._core.adversary = replace(self._core.adversary, target=target)

    def _change(self, **settings: Any) -> None:
        with self._lock:
            adversary = self._core.adversary
            self._core.adversary = replace(adversary, attack=replace(adversary.attack, **settings))

"""An intruder that learns from the generator's output while the generator learns to evade it."""

import torch
from torch import nn

from ...intruders.architectures import lag_cnn
from ...intruders.classifier import network_input
from ...intruders.model_files import load_classifier
from ...phy.modulations import ALL_CLASSES
from ...pretrained import DEFAULT_INTRUDERS

_TEMPERATURE = 2.0


class LearningIntruder(nn.Module):
    """Fixed surrogates only teach how to mislead; this rewards classes that really look alike."""

    def __init__(self, modulations: tuple[str, ...], link_sps: int) -> None:
        super().__init__()
        self.sps = 8 if link_sps % 8 == 0 else 4
        self.network = lag_cnn(len(ALL_CLASSES), self.sps)
        self.network.load_state_dict(
            load_classifier(DEFAULT_INTRUDERS[self.sps]).network.state_dict()
        )
        self._classes = [ALL_CLASSES.index(name) for name in modulations]

    def losses(self, heard: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Its own loss and the generator's, for windows that come modulation by modulation."""
        iq, count = network_input(heard), len(self._classes)
        labels = torch.arange(count, device=iq.device).repeat_interleave(len(iq) // count)
        own = nn.functional.cross_entropy(self.network(iq.detach())[:, self._classes], labels)
        frozen = {name: value.detach() for name, value in self.network.named_parameters()}
        logits = torch.func.functional_call(self.network, frozen, iq)[:, self._classes]
        # Least when it finds every modulation equally likely.
        return own, -(logits / _TEMPERATURE).log_softmax(1).mean()

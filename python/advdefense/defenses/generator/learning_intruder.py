"""An intruder that learns from the generator's output while the generator learns to evade it."""

import torch
from torch import nn

from ...intruders.architectures import lag_cnn
from ...intruders.classifier import network_input
from ...intruders.model_files import load_classifier
from ...pretrained import DEFAULT_INTRUDERS

_TEMPERATURE = 2.0


class LearningIntruder(nn.Module):
    """Fixed surrogates only teach how to mislead; this rewards classes that really look alike.

    Parameters:
        classes: How many modulations it tells apart.
    """

    SPS = 4

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.network = lag_cnn(classes, self.SPS)
        # All but the output layer starts as the default intruder.
        learned = load_classifier(DEFAULT_INTRUDERS[self.SPS]).network.state_dict()
        self.network.load_state_dict(dict(list(learned.items())[:-2]), strict=False)

    def losses(
        self, heard: torch.Tensor, labels: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Its own loss and the generator's, for complex windows and their classes."""
        iq = network_input(heard)
        own = nn.functional.cross_entropy(self.network(iq.detach()), labels)
        frozen = {name: value.detach() for name, value in self.network.named_parameters()}
        logits = torch.func.functional_call(self.network, frozen, iq)
        # Least when it finds every modulation equally likely.
        return own, -(logits / _TEMPERATURE).log_softmax(1).mean()

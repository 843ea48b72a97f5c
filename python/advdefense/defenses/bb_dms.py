"""BB-DMS: PDMS against a substitute, for a transmitter that does not hold the intruder's model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import pretrained
from ..intruders.classifier import Classifier
from .pdms import Pdms

# The paper's CNN, trained apart from any intruder and without noise.
PAPER_SUBSTITUTE = pretrained.intruder_path("substitute")
# That one knows only synchronised windows. These are not the default intruder either.
_FIELD_SUBSTITUTES = {8: "strided-cnn", 4: "strided-cnn-sps4"}


class BbDms(Pdms):
    """`model` is the substitute. Other keywords are those of `Pdms`."""

    name = "bb-dms"

    def __init__(
        self,
        sps: int = 8,
        model: Classifier | str | Path | None = None,
        classes: Sequence[str] | str | None = None,
        *,
        field_conditions: bool = True,
        **options: Any,
    ) -> None:
        model = model or (_FIELD_SUBSTITUTES.get(sps) if field_conditions else PAPER_SUBSTITUTE)
        super().__init__(sps, model, classes, field_conditions=field_conditions, **options)

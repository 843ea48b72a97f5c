"""The evasion paper's classical intruder: a decision tree on expert features."""

import numpy as np
import torch
from sklearn.tree import DecisionTreeClassifier

from .expert_features import expert_features


class TreeIntruder:
    """Fitted on complex `windows` as the intruder hears them, and their class indices."""

    def __init__(
        self, windows: np.ndarray, labels: np.ndarray, sps: int = 8, seed: int = 0
    ) -> None:
        self.sps = sps
        # Without a floor on its leaves, the tree learns the noise of its training set.
        self._tree = DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=20, random_state=seed
        )
        self._tree.fit(expert_features(windows, sps), np.asarray(labels))

    def probabilities(self, windows: np.ndarray | torch.Tensor) -> np.ndarray:
        """`(windows, classes)`, over the labels that it was fitted on, in rising order."""
        return self._tree.predict_proba(expert_features(np.asarray(windows), self.sps))

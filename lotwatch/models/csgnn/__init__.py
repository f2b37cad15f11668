"""Contamination scores from contrastive rounds on a neighbour graph.

After "CSGNN: Contamination Warning and Control of Food Quality via Contrastive Self-Supervised
Learning-Based Graph Neural Network", whose equation numbers are used throughout.

Importing this loads neither torch nor numba. Only training the layer loads torch.
"""

from lotwatch.models.csgnn.fitting import FEWEST_TO_TRAIN, TRAINED_FROM, fit
from lotwatch.models.csgnn.model import Csgnn, Explanation

__all__ = ["FEWEST_TO_TRAIN", "TRAINED_FROM", "Csgnn", "Explanation", "fit"]

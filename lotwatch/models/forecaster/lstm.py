"""The LSTM member (Hao et al. 2023, section 3.3.3 and equations 6 to 11)."""

import numpy as np
import torch
from torch import nn

from lotwatch.models.threads import one_thread

HIDDEN = 16
DROPOUT = 0.1
STEPS = 200
BATCH = 128
LEARNING_RATE = 0.03
# Divided by the number of examples, as a prior is: without that a short history is learned by heart.
WEIGHT_DECAY = 500


class Lstm(nn.Module):
    """Two layers over the last weeks. The output layer also sees the season and the other context."""

    def __init__(self, channels: int, context: int, targets: int) -> None:
        super().__init__()
        self.layers = nn.LSTM(channels, HIDDEN, num_layers=2, dropout=DROPOUT, batch_first=True)
        self.output = nn.Linear(HIDDEN + channels + context, targets)
        # Untrained, the network forecasts no change from the smoothed level.
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, steps: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        return self.output(torch.cat([self.layers(steps)[0][:, -1], steps[:, -1], context], dim=1))

    def predict(self, steps: np.ndarray, context: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self(torch.from_numpy(steps).double(), torch.from_numpy(context).double()).numpy()


@one_thread()
def fit_lstm(steps: np.ndarray, context: np.ndarray, change: np.ndarray, seed: int) -> Lstm:
    """Adam on the mean absolute error, with gradients clipped at 1."""
    torch.manual_seed(seed)
    network = Lstm(steps.shape[-1], context.shape[-1], change.shape[-1])
    tensors = [torch.from_numpy(array).float() for array in (steps, context, change)]
    decay = WEIGHT_DECAY / len(change)
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, STEPS)
    for rows in torch.randint(len(change), (STEPS, BATCH)):
        *inputs, wanted = (tensor[rows] for tensor in tensors)
        optimiser.zero_grad()
        nn.functional.l1_loss(network(*inputs), wanted).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    # In double precision a row's forecast does not depend on the rows beside it, to any printed digit.
    return network.double().eval()

"""The cross-age losses: age groups from the age part, and its information about the identity."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from facewright_models.losses import mean_where

AGE_GROUPS = (12, 18, 25, 35, 45, 55, 65)  # each group's oldest; an eighth holds the rest


class InformationBound(nn.Module):
    """CLUB (Cheng et al., 2020): an upper bound on the mutual information of two vectors.

    It holds as far as a Gaussian q(y | x), which `fit` keeps up to date, is the true conditional.
    """

    def __init__(self, inputs: int, outputs: int, hidden: int = 128) -> None:
        super().__init__()
        self.estimator = nn.Sequential(
            nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, 2 * outputs)
        )
        # Frozen outside `fit`, so that no other optimiser lowers the bound by spoiling it.
        self.estimator.requires_grad_(False)

    def fit(self, x: Tensor, y: Tensor, steps: int, rate: float) -> None:
        """Raise the likelihood of the pairs. Sign descent has no state for a resume to restore."""
        weights = list(self.estimator.requires_grad_(True).parameters())
        for _ in range(steps):
            with torch.enable_grad():
                mean, log_variance = self._conditional(x.detach())
                loss = ((y.detach() - mean).square() / log_variance.exp() + log_variance).mean()
                gradients = torch.autograd.grad(loss, weights)
            with torch.no_grad():
                for weight, gradient in zip(weights, gradients, strict=True):
                    weight.sub_(gradient.sign(), alpha=rate)
        self.estimator.requires_grad_(False)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """Nats: the log-likelihood of the true pairs, less that of all pairs."""
        mean, log_variance = self._conditional(x)
        any_pair = y.var(0, correction=0) + (y.mean(0) - mean).square()
        return ((any_pair - (y - mean).square()) / (2 * log_variance.exp())).sum(1).mean()

    def _conditional(self, x: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(x.device.type, enabled=False):
            mean, spread = self.estimator(x.float()).chunk(2, 1)
        return mean, 3 * (spread / 3).tanh()


class AgeHead(nn.Module):
    """The pooled age part to a short vector of unit spread, and that to age groups."""

    def __init__(self, width: int, dimensions: int) -> None:
        super().__init__()
        # Without a learnt scale, the vector cannot shrink to escape the bound.
        self.vector = nn.Sequential(
            nn.Linear(width, dimensions, bias=False), nn.BatchNorm1d(dimensions, affine=False)
        )
        self.groups = nn.Linear(dimensions, len(AGE_GROUPS) + 1)

    def forward(self, age_part: Tensor, years: Tensor) -> tuple[Tensor, Tensor]:
        """The age vectors, and the mean cross-entropy of the faces whose `years` are not NaN."""
        vectors, known = self.vector(age_part).float(), years.isfinite()
        groups = torch.stack([years > oldest for oldest in AGE_GROUPS]).sum(0)
        losses = F.cross_entropy(self.groups(vectors).float(), groups, reduction="none")
        return vectors, mean_where(losses, known)

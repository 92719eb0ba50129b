"""The contract between a task and the training loop."""

from abc import ABC, abstractmethod
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from facewright.vision.detections import Floats, Pixels
from facewright_models.config import Config
from facewright_models.training.schedule import Training

Batch = dict[str, Tensor]


class Draw:
    """The randomness of the run's `number`th batch."""

    def __init__(self, seed: int, number: int, size: int) -> None:
        self._seed, self._number, self.size = seed, number, size
        self.random = np.random.default_rng([seed, 0, number])

    def rows(self, pool: NDArray[np.intp]) -> NDArray[np.intp]:
        """This batch's share of the pool, which is shuffled anew for each epoch."""
        epochs, places = np.divmod(self._number * self.size + np.arange(self.size), len(pool))
        parts = [
            _shuffled(self._seed, int(epoch), len(pool))[places[epochs == epoch]]
            for epoch in np.unique(epochs)
        ]
        return pool[np.concatenate(parts)]


@lru_cache(2)
def _shuffled(seed: int, epoch: int, count: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, 1, epoch]).permutation(count)


class Task(nn.Module, ABC):
    """A network with its data. Calling it on a batch gives the losses to be summed."""

    network: nn.Module
    examples: int  # in one epoch
    card: dict[str, Any]  # the manifest's fields that come from the data

    @abstractmethod
    def batch(self, draw: Draw) -> Batch: ...

    @abstractmethod
    def forward(self, batch: Batch) -> dict[str, Tensor]: ...

    @abstractmethod
    def validate(self, device: torch.device) -> dict[str, float]:
        """Figures on the selection split; none if that is empty."""

    def compile_networks(self) -> None:
        self.network.compile(dynamic=False)

    def infer(self, crops: Pixels, device: torch.device) -> Floats:
        """The network's output for N×H×W×3 crops."""
        parts = torch.tensor(crops).split(64)
        outputs = [self.network(channels_first(part.to(device))) for part in parts]
        return torch.cat(outputs).cpu().numpy()


class Recipe(Config, ABC):
    """A training config: a network, how to train it, and the credits that its manifest carries."""

    training: Training
    training_data: tuple[str, ...] = ()
    licence: str = "Not stated"

    @property
    def input_size(self) -> int | None:
        """The side of the crops that the network takes; None if it takes whole photos."""
        return None

    @abstractmethod
    def build_network(self, pretrained: bool = False) -> nn.Module: ...

    @abstractmethod
    def build_task(self, data: Path, pretrained: bool) -> Task: ...


def channels_first(pixels: Tensor) -> Tensor:
    """N×H×W×3 bytes as the networks take them."""
    return pixels.permute(0, 3, 1, 2).float()

"""All that a run needs to go on exactly, and that an export needs to describe it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from facewright.errors import InputError

FILE = "checkpoint.pt"


@dataclass
class Checkpoint:
    recipe: dict[str, Any]
    card: dict[str, Any]  # the manifest's fields that come from the data
    weights: dict[str, Tensor] = field(default_factory=dict)  # the task's: network and loss
    optimisers: list[dict[str, Any]] = field(default_factory=list)
    scaler: dict[str, Any] = field(default_factory=dict)
    step: int = 0
    examples: int = 0
    seconds: float = 0.0
    figures: dict[str, float] = field(default_factory=dict)  # on the selection split

    @property
    def network_weights(self) -> dict[str, Tensor]:
        return {
            name.removeprefix("network."): weight
            for name, weight in self.weights.items()
            if name.startswith("network.")
        }

    def save(self, run: Path) -> None:
        partial = run / f"{FILE}.partial"
        with partial.open("wb") as file:
            torch.save(vars(self), file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(run / FILE)

    @classmethod
    def load(cls, run: Path) -> Checkpoint:
        if not (run / FILE).is_file():
            raise InputError(
                "no_checkpoint", f"{run} has no {FILE}. Give a folder that train wrote."
            )
        return cls(**torch.load(run / FILE, "cpu", weights_only=True))

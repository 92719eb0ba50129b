"""How long a run lasts, and its learning rate along the way."""

from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from facewright_models.config import Config


class Training(Config):
    # A run ends at the first of these that it reaches.
    minutes: PositiveFloat | None = None
    epochs: PositiveFloat | None = None
    steps: PositiveInt | None = None

    batch: PositiveInt = 128  # for each process
    optimiser: Literal["muon", "adamw", "sgd"] = "muon"
    rate: float = 3e-3  # with Muon, AdamW's rate for what is not a weight matrix
    muon_rate: float = 0.02  # each step, as a share of the matrix's root mean square
    weight_decay: float = 0.0
    clip: float = 10.0  # the gradient's greatest norm
    warmup_steps: int = 30
    decay_share: float = 0.8  # the last share of the run, over which the rate falls to zero
    milestones: tuple[float, ...] = ()  # instead, shares of the run at which it is divided by ten
    # auto: 16 bits on a GPU, and on a processor with bfloat16 instructions
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    compile: bool = True  # on a GPU: about a minute at the start, for faster steps
    pretrained: bool = True  # start the backbone from its ImageNet weights
    seed: int = 0
    checkpoint_minutes: float = 5.0

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if not (self.minutes or self.epochs or self.steps):
            raise ValueError("set minutes, epochs or steps")
        return self

    def progress(self, step: int, seconds: float, epochs: float) -> float:
        """The share of the run that is done."""
        spent = ((seconds / 60, self.minutes), (epochs, self.epochs), (step, self.steps))
        return max(used / budget for used, budget in spent if budget)

    def rate_factor(self, step: int, progress: float) -> float:
        warm = min(1.0, (step + 1) / max(self.warmup_steps, 1))
        if self.milestones:
            return warm * 0.1 ** sum(progress >= milestone for milestone in self.milestones)
        return warm * min(1.0, (1 - progress) / max(self.decay_share, 1e-9))

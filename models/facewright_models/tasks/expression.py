"""The expression network learns on crops as their sets frame them and as the service does."""

from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from facewright.vision.align import align, resize
from facewright_models.data.augment import degrade, occlude
from facewright_models.data.distort import jitter, recolour
from facewright_models.data.expressions import ExpressionSet
from facewright_models.networks.swin_cbam import SwinCbam, SwinCbamConfig
from facewright_models.tasks.task import Batch, Draw, Recipe, Task, channels_first

# Between the median landmarks of RAF-DB's and FER2013's training crops, as fractions of the side.
# The service cuts faces this way, so that they look like what the network learnt from.
TEMPLATE = np.array([[0.29, 0.335], [0.71, 0.335], [0.5, 0.555], [0.33, 0.74], [0.67, 0.74]])
VALIDATION_CROPS = 800  # from each source


class ExpressionRecipe(Recipe):
    task: Literal["expression"]
    network: SwinCbamConfig = SwinCbamConfig()
    label_smoothing: float = 0.05
    realigned: float = 0.35  # share of crops cut as the service cuts them
    jitter: float = 1.0
    occluded: float = 0.15

    @property
    def input_size(self) -> int:
        return self.network.side

    def build_network(self, pretrained: bool = False) -> SwinCbam:
        return SwinCbam(self.network, pretrained)

    def build_task(self, data: Path, pretrained: bool) -> Task:
        return ExpressionTask(self, ExpressionSet.open(data), pretrained)


class ExpressionTask(Task):
    def __init__(self, recipe: ExpressionRecipe, faces: ExpressionSet, pretrained: bool) -> None:
        super().__init__()
        self.recipe, self.faces = recipe, faces
        self.pool = np.arange(len(faces.repeats)).repeat(faces.repeats)
        self.examples, self.card = len(self.pool), {"template": TEMPLATE.tolist()}
        self.network = recipe.build_network(pretrained)

    def batch(self, draw: Draw) -> Batch:
        rows, random, crops = draw.rows(self.pool), draw.random, []
        side = self.recipe.network.side
        for row in rows:
            crop, landmarks = self.faces.crops[row], self.faces.landmarks[row]
            if random.random() < self.recipe.realigned and np.isfinite(landmarks).all():
                crop = align(crop, landmarks, TEMPLATE, side)
            crop = resize(crop, side, side)
            if random.random() < 0.1:
                crop = degrade(crop, random, 0.35)
            crops.append(occlude(crop, random) if random.random() < self.recipe.occluded else crop)
        targets = torch.from_numpy(self.faces.targets[rows]).float()
        return {"crops": torch.from_numpy(np.stack(crops)), "targets": targets}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        crops = jitter(channels_first(batch["crops"]), self.recipe.jitter)
        logits = self.network(recolour(crops, 1.0, grey=0.15))
        smoothing = self.recipe.label_smoothing
        return {"loss": F.cross_entropy(logits, batch["targets"], label_smoothing=smoothing)}

    def validate(self, device: torch.device) -> dict[str, float]:
        figures, side = {}, self.recipe.network.side
        held_out = self.faces.repeats == 0
        for source in np.unique(self.faces.source[held_out]):
            rows = np.flatnonzero(held_out & (self.faces.source == source))
            rows = np.random.default_rng(0).permutation(rows)[:VALIDATION_CROPS]
            crops = np.stack([resize(self.faces.crops[row], side, side) for row in rows])
            right = self.infer(crops, device).argmax(1) == self.faces.targets[rows].argmax(1)
            figures[str(source)] = 100 * float(right.mean())
        return figures

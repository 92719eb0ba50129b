"""An embedder whose age part learns age groups, and is kept apart from its identity part."""

from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from facewright_models.age_losses import AgeHead, InformationBound
from facewright_models.data.faces import FaceSet
from facewright_models.evaluation.metrics import explained_variance
from facewright_models.networks.dst2t import Dst2t, Dst2tConfig
from facewright_models.tasks.embedder import VALIDATION_FACES, EmbedderTask, Embedding
from facewright_models.tasks.task import Batch, Task


class CrossAgeRecipe(Embedding):
    task: Literal["cross-age"]
    network: Dst2tConfig
    age_weight: float = 0.1
    information_weight: float = 0.01
    estimator_steps: int = 5
    estimator_rate: float = 1e-5

    def build_task(self, data: Path, pretrained: bool) -> Task:
        return CrossAgeTask(self, FaceSet.open(data), pretrained)


class CrossAgeTask(EmbedderTask):
    network: Dst2t
    recipe: CrossAgeRecipe

    def __init__(self, recipe: CrossAgeRecipe, faces: FaceSet, pretrained: bool) -> None:
        super().__init__(recipe, faces, pretrained)
        self.age_head = AgeHead(recipe.network.width, recipe.network.age_dimensions)
        self.bound = InformationBound(recipe.network.dimensions, recipe.network.age_dimensions)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        recipe = self.recipe
        crops, batch = self.lesson(batch)
        embeddings, age_part = self.network(crops, with_age=True)
        ages, age_loss = self.age_head(age_part, batch["years"])
        losses = self.identity_losses(embeddings, batch)
        losses["age"] = recipe.age_weight * age_loss
        if recipe.information_weight:
            identities = embeddings * embeddings.shape[1] ** 0.5  # unit spread, as the ages have
            self.bound.fit(identities, ages, recipe.estimator_steps, recipe.estimator_rate)
            losses["information"] = recipe.information_weight * self.bound(identities, ages)
        return losses

    def validate(self, device: torch.device) -> dict[str, float]:
        """Also how much of the variance in age a linear probe reads from the embeddings."""
        figures = super().validate(device)
        aged = self.pool[np.isfinite(self.faces.age[self.pool])]
        rows = np.random.default_rng(0).permutation(np.unique(aged))[:VALIDATION_FACES]
        if len(rows) >= 10:
            embeddings = self.infer(self.faces.crops[rows], device)
            figures["age_left"] = 100 * explained_variance(embeddings, self.faces.age[rows])
        return figures

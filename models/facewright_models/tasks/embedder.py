"""An embedder learns from a teacher's vectors, from names with ArcFace, or from both."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from facewright.errors import InputError
from facewright.vision.align import ARCFACE_TEMPLATE, CROP_SIDE
from facewright.vision.detections import Pixels
from facewright_models.data.augment import degrade, occlude
from facewright_models.data.distort import invent, jitter, recolour
from facewright_models.data.faces import FaceSet
from facewright_models.data.masks import draw_mask
from facewright_models.data.targets import age_filter, person_means
from facewright_models.evaluation.metrics import pair_similarities
from facewright_models.losses import ArcFace
from facewright_models.networks.dst2t import Dst2tConfig
from facewright_models.networks.gsan import GsanConfig
from facewright_models.networks.pvtface import PvtFaceConfig
from facewright_models.networks.teacher import Teacher
from facewright_models.tasks.task import Batch, Draw, Recipe, Task, channels_first

VALIDATION_FACES = 2000


class Embedding(Recipe):
    """What the recipes of all three embedders share."""

    network: GsanConfig | PvtFaceConfig | Dst2tConfig
    teacher_weight: float = 1.0
    # Within the teacher's loss, the weight on matching its similarities between faces. Without it
    # a student leans towards the average face, and strangers look alike.
    relation_weight: float = 8.0
    # How far a named face's target moves to its person's mean, which holds less of pose and light.
    person_pull: float = 0.4
    # The share of the teacher's age directions that is kept: enough to tell a child's face.
    age_kept: float = 0.3
    # Share of each batch that is made up from its real faces, and labelled by the teacher at once.
    invented: Annotated[float, Field(ge=0, lt=1)] = 0.0
    arcface_weight: float = 0.0
    arcface_scale: float = 33.0
    arcface_margin: float = 0.5
    sub_centres: PositiveInt = 1
    jitter: float = 0.9
    degraded: float = 0.1  # share of real crops shown at low resolution
    occluded: float = 0.0  # share of crops with a patch over them
    masks: float = 0.12  # share of crops that get a drawn mask; the target stays the bare face's

    @model_validator(mode="after")
    def _has_a_loss(self) -> Self:
        if not (self.teacher_weight or self.arcface_weight):
            raise ValueError("set teacher_weight, arcface_weight or both")
        if self.invented and not self.teacher_weight:
            raise ValueError("invented faces need a teacher_weight")
        return self

    @property
    def input_size(self) -> int:
        return CROP_SIDE

    def build_network(self, pretrained: bool = False) -> nn.Module:
        return self.network.build(pretrained)

    def build_task(self, data: Path, pretrained: bool) -> Task:
        return EmbedderTask(self, FaceSet.open(data), pretrained)


class EmbedderRecipe(Embedding):
    task: Literal["embedder"]
    network: GsanConfig = GsanConfig()


class MaskedRecipe(Embedding):
    task: Literal["masked"]
    network: PvtFaceConfig


class EmbedderTask(Task):
    age_filter: Tensor

    def __init__(self, recipe: Embedding, faces: FaceSet, pretrained: bool) -> None:
        super().__init__()
        self.recipe, self.faces = recipe, faces
        self.pool = faces.rows("train")
        named = self.pool[faces.person[self.pool] != ""]
        people, labels = np.unique(faces.person[named], return_inverse=True)
        self.labels = np.full(len(faces.person), -1)
        self.labels[named] = labels
        if recipe.teacher_weight and faces.vectors is None:
            raise InputError(
                "no_teacher",
                "These faces were prepared without a teacher. Prepare them with --teacher, or "
                "train from names with teacher_weight = 0 and arcface_weight = 1.",
            )
        if recipe.arcface_weight and len(people) < 2:
            raise InputError("no_names", "ArcFace needs at least two named people to train on.")
        if not recipe.teacher_weight:
            self.pool = named
        if faces.vectors is not None:
            self.means = person_means(faces.vectors, self.labels)
            shrink = age_filter(faces.vectors[self.pool], faces.age[self.pool], recipe.age_kept)
            self.register_buffer("age_filter", torch.from_numpy(shrink), persistent=False)
        if recipe.invented:
            self.teacher = Teacher(faces.teacher)
        self.examples = len(self.pool)
        self.card = {
            "space": faces.space if recipe.teacher_weight else None,
            "template": ARCFACE_TEMPLATE.tolist(),
        }
        self.network = recipe.build_network(pretrained)
        if recipe.arcface_weight:
            self.arcface = ArcFace(
                len(people),
                recipe.network.dimensions,
                recipe.arcface_scale,
                recipe.arcface_margin,
                recipe.sub_centres,
            )

    def compile_networks(self) -> None:
        super().compile_networks()
        if self.recipe.invented:
            self.teacher.compile(dynamic=False)

    def batch(self, draw: Draw) -> Batch:
        """The first `len(bare)` crops are the stuff of invented faces, and have no labels yet."""
        rows, random = draw.rows(self.pool), draw.random
        count = int(self.recipe.invented * len(rows))
        nose = self.faces.landmarks[rows[:count], 2, 0]
        rows[:count] = rows[nose.argsort()]  # so that the faces that merge are turned alike
        crops = self.faces.crops[rows]
        arrays = {"bare": crops[:count].copy(), "crops": crops}
        for place, row in enumerate(rows):
            self._harden(crops[place], row, random, real=place >= count)
        real = np.arange(len(rows)) >= count
        arrays["people"] = np.where(real, self.labels[rows], -1)
        arrays["years"] = np.where(real, self.faces.age[rows], np.nan).astype(np.float32)
        if self.faces.vectors is not None:
            pull, own = self.recipe.person_pull, self.faces.vectors[rows[count:]]
            arrays["targets"] = (1 - pull) * own + pull * self.means[self.labels[rows[count:]]]
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def _harden(self, crop: Pixels, row: int, random: np.random.Generator, real: bool) -> None:
        if random.random() < self.recipe.masks:
            crop[:] = draw_mask(crop, self.faces.landmarks[row], random)
        elif random.random() < self.recipe.occluded:
            crop[:] = occlude(crop, random)
        if real and random.random() < self.recipe.degraded:
            crop[:] = degrade(crop, random, 0.2)

    def lesson(self, batch: Batch) -> tuple[Tensor, Batch]:
        """What the student sees, and the batch with a target for every crop."""
        crops, targets = channels_first(batch["crops"]), batch.get("targets")
        if (count := len(batch["bare"])) and targets is not None:
            bare = channels_first(batch["bare"])
            faces, covered = invent(bare), (crops[:count] != bare).any(1, keepdim=True)
            crops[:count] = crops[:count].where(covered, faces)
            targets = torch.cat([self.teacher(faces), targets])
        if targets is not None:
            batch = batch | {"targets": F.normalize((targets @ self.age_filter).float())}
        return recolour(jitter(crops, self.recipe.jitter), 0.7, grey=0.07), batch

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        crops, batch = self.lesson(batch)
        return self.identity_losses(self.network(crops), batch)

    def identity_losses(self, embeddings: Tensor, batch: Batch) -> dict[str, Tensor]:
        losses = {}
        if weight := self.recipe.teacher_weight:
            targets = batch["targets"]
            losses["teacher"] = weight * (1 - (embeddings * targets).sum(1)).mean()
            relations = (embeddings @ embeddings.T - targets @ targets.T).float().square().mean()
            losses["relations"] = weight * self.recipe.relation_weight * relations
        if weight := self.recipe.arcface_weight:
            losses["arcface"] = weight * self.arcface(embeddings, batch["people"])
        return losses

    def validate(self, device: torch.device) -> dict[str, float]:
        rows = self.faces.rows("selection")[:VALIDATION_FACES]
        if not len(rows):
            return {}
        embeddings = self.infer(self.faces.crops[rows], device)
        same, different = pair_similarities(
            embeddings, self.faces.person[rows], self.faces.group[rows]
        )
        figures = {}
        if len(same) and len(different):
            accepted = same > np.quantile(different, 0.999)
            figures["accepted_at_far_0.001"] = 100 * float(accepted.mean())
        if self.recipe.teacher_weight and self.faces.vectors is not None:
            figures["teacher_cosine"] = float((embeddings * self.faces.vectors[rows]).sum(1).mean())
        return figures

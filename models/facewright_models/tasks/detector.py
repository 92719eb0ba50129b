"""The detector learns scores, boxes, landmarks and masks on squares cut from scenes."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from facewright.errors import InputError
from facewright.vision.detect import DEFAULT_SIDE, STRIDE, find_faces
from facewright.vision.detections import Detections, Floats, Pixels
from facewright_models.data.collage import Collages
from facewright_models.data.distort import recolour
from facewright_models.data.scenes import SceneSet
from facewright_models.detection_losses import detection_losses
from facewright_models.evaluation.metrics import average_precision, mark, paired
from facewright_models.networks.retinaface import RetinaFace, RetinaFaceConfig
from facewright_models.tasks.task import Batch, Draw, Recipe, Task, channels_first


class DetectorRecipe(Recipe):
    task: Literal["detector"]
    network: RetinaFaceConfig = RetinaFaceConfig()
    side: Annotated[int, Field(ge=64, multiple_of=STRIDE)] = 640  # of the training squares
    masks: float = 0.1  # share of bare faces that get a drawn mask
    turned: float = 0.0  # share of squares on their side or upside down, which takes long to learn
    soft_nms: bool = True  # in the figures that a run logs; the service always uses it

    def build_network(self, pretrained: bool = False) -> RetinaFace:
        return RetinaFace(self.network, pretrained)

    def build_task(self, data: Path, pretrained: bool) -> Task:
        return DetectorTask(self, SceneSet.open(data), pretrained)


class DetectorTask(Task):
    def __init__(self, recipe: DetectorRecipe, scenes: SceneSet, pretrained: bool) -> None:
        super().__init__()
        self.scenes = scenes
        self.collages = Collages(scenes, recipe.side, recipe.masks, recipe.turned)
        self.pool = scenes.rows("scene")
        if not len(self.pool):
            raise InputError("no_scenes", 'A detector needs a source with role = "scene".')
        self.examples, self.card = len(self.pool), {}
        self.soft_nms = recipe.soft_nms
        self.network = recipe.build_network(pretrained)

    def batch(self, draw: Draw) -> Batch:
        squares = [self.collages.make(row, draw.random) for row in draw.rows(self.pool)]
        faces = Detections.join([faces for _, faces in squares])
        arrays = {
            "pixels": np.stack([pixels for pixels, _ in squares]),
            "photo": np.arange(draw.size).repeat([len(faces) for _, faces in squares]),
            "boxes": faces.boxes.astype(np.float32),
            "landmarks": faces.landmarks.astype(np.float32),
            "masked": faces.masked.astype(np.float32),
            "ignored": faces.scores == 0,
        }
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        labels = {name: part for name, part in batch.items() if name != "pixels"}
        pixels = recolour(channels_first(batch["pixels"]), 1.3)
        return detection_losses(self.network(pixels), **labels)

    def validate(self, device: torch.device) -> dict[str, float]:
        """Average precision by size, landmark error in % of a face's size, and masks seen."""

        def network(pixels: Pixels) -> list[Floats]:
            predicted = self.network(channels_first(torch.from_numpy(pixels).to(device)))
            return [output.cpu().numpy() for output in predicted.served()]

        found, truths = [], []
        for row in self.scenes.rows("selection"):
            pixels, truth = self.scenes[row]
            longer = max(pixels.shape[:2])
            side = min(longer, DEFAULT_SIDE)
            faces = find_faces(network, pixels, side, 0.02, self.soft_nms)
            found.append(faces.moved(side / longer))
            truths.append(truth.moved(side / longer))
        if not found:
            return {}
        figures = {}
        for size in (32, 16, 8):
            counted = [(truth.scores > 0) & (truth.sizes >= size) for truth in truths]
            marked = map(mark, found, [truth.boxes for truth in truths], counted, strict=True)
            figures[f"ap_over_{size}px"] = 100 * average_precision(list(marked))
        ours, truth = map(
            Detections.join, zip(*map(_large_faces, found, truths, strict=True), strict=True)
        )
        errors = np.linalg.norm(ours.landmarks - truth.landmarks, axis=2).mean(1) / truth.sizes
        shares = {
            "landmark_error": errors[np.isfinite(errors)],
            "masked_right": ours.masked[truth.masked == 1] >= 0.5,
            "bare_right": ours.masked[truth.masked == 0] < 0.5,
        }
        return figures | {name: 100 * float(v.mean()) for name, v in shares.items() if len(v)}


def _large_faces(found: Detections, truth: Detections) -> tuple[Detections, Detections]:
    return paired(found, truth[(truth.sizes >= 32) & (truth.scores > 0)])

"""The detector's losses, with its label assignment."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from facewright_models.losses import mean_where
from facewright_models.networks.retinaface import STRIDES, Predictions

MIN_LANDMARK_FACE = 16  # pixels; in a smaller face the five points cannot be seen
CANDIDATES = 10  # cells for each face


def paired_overlaps(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union of …×4 boxes that broadcast together."""
    low, high = first[..., :2].maximum(second[..., :2]), first[..., 2:].minimum(second[..., 2:])
    shared = _area(torch.cat([low, high], -1))
    return shared / (_area(first) + _area(second) - shared).clamp(min=1e-6)


@torch.no_grad()
def assign(
    predicted: Predictions, photo: Tensor, boxes: Tensor, ignored: Tensor
) -> tuple[Tensor, Tensor]:
    """Each face's F×10 best cells, and whether it gets them: the nearby ones that predict it best.

    It takes more of them the better they fit, as in SimOTA (Ge et al., 2021). Face i of F has box
    `boxes[i]` in photo `photo[i]` of the batch.
    """
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    offsets = (predicted.cells[:, :2] - centres[:, None]).abs()  # F×A×2
    stride = predicted.cells[:, 2:]
    # The finest level reaches a face that lies between its cells' centres.
    reach = (sizes[:, None] / 2).clamp(min=0.75 * STRIDES[0]).minimum(1.5 * stride)
    near = (offsets <= reach).all(2) & (_area(boxes).sqrt()[:, None] < 14 * stride[:, 0])
    near &= ~ignored[:, None]
    overlap = paired_overlaps(predicted.boxes[photo], boxes[:, None]) * near
    cost = -3 * (overlap + 1e-8).log() - F.logsigmoid(predicted.logits)[photo] + 1e6 * ~near
    wanted = overlap.topk(CANDIDATES).values.sum(1).round().clamp(min=1)
    costs, cells = cost.topk(CANDIDATES, largest=False)
    taken = (torch.arange(CANDIDATES, device=cost.device) < wanted[:, None]) & (costs < 1e5)
    cheapest = _over_cells(predicted, photo, cells, costs.where(taken, math.inf), "amin")
    return cells, taken & (costs == cheapest[photo[:, None], cells])


def detection_losses(
    predicted: Predictions,
    photo: Tensor,
    boxes: Tensor,
    landmarks: Tensor,
    masked: Tensor,
    ignored: Tensor,
) -> dict[str, Tensor]:
    """A cell's score learns its box's overlap. Landmarks and masks are NaN where unknown.

    Cells inside an `ignored` box are neither face nor background.
    """
    cells, won = assign(predicted, photo, boxes, ignored)
    where, points = (photo[:, None], cells), predicted.cells[:, :2]
    boxes, landmarks, masked = boxes[:, None], landmarks[:, None], masked[:, None]
    found = predicted.boxes[where]
    overlap = paired_overlaps(found, boxes)
    quality = _over_cells(predicted, photo, cells, overlap.detach() * won, "amax")
    inside = ((points > boxes[..., :2]) & (points < boxes[..., 2:])).all(2) & ignored[:, None]
    clear = torch.zeros_like(quality).index_add(0, photo, inside.float()) == 0
    score = F.binary_cross_entropy_with_logits(
        predicted.logits, quality, clear | (quality > 0), reduction="sum"
    )
    size = _area(boxes).sqrt().clamp(min=1)
    error = (predicted.landmarks[where] - landmarks.nan_to_num()).abs().mean((2, 3)) / size
    known = landmarks[..., 0, 0].isfinite() & (size >= MIN_LANDMARK_FACE)
    mask = F.binary_cross_entropy_with_logits(
        predicted.mask_logits[where], masked.nan_to_num().expand_as(won), reduction="none"
    )
    return {
        "score": score / won.sum().clamp(min=1),
        "box": 3 * mean_where(1 - overlap + _off_centre(found, boxes), won),
        "landmarks": 15 * mean_where(error, won & known),
        "mask": 2 * mean_where(mask, won & masked.isfinite()),
    }


def _area(boxes: Tensor) -> Tensor:
    width, height = (boxes[..., 2:] - boxes[..., :2]).clamp(min=0).unbind(-1)
    return width * height


def _off_centre(first: Tensor, second: Tensor) -> Tensor:
    """Distance-IoU's term (Zheng et al., 2020). torchvision's loss would wait for the GPU."""
    apart = (first - second).unflatten(-1, (2, 2)).mean(-2)
    span = first[..., 2:].maximum(second[..., 2:]) - first[..., :2].minimum(second[..., :2])
    return apart.square().sum(-1) / span.square().sum(-1).clamp(min=1e-6)


def _over_cells(
    predicted: Predictions, photo: Tensor, cells: Tensor, values: Tensor, how: str
) -> Tensor:
    """N×A: the F×10 values that fall on each cell, reduced; zero where none does."""
    slots = (photo[:, None] * len(predicted.cells) + cells).flatten()
    table = predicted.logits.new_zeros(predicted.logits.numel())
    table.scatter_reduce_(0, slots, values.flatten(), how, include_self=False)
    return table.view_as(predicted.logits)

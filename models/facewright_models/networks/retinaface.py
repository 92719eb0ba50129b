"""The detector: RetinaFace on MobileNetV3, with efficient channel attention before the pyramid.

Li Yunpeng and Xi Zhihong, Harbin Engineering University. Its Soft-NMS is the service's.
"""

import math
from functools import partial
from typing import Literal, NamedTuple

import timm
import torch
from timm.data.config import resolve_model_data_config
from timm.models._efficientnet_builder import decode_arch_def
from timm.models.mobilenetv3 import MobileNetV3
from torch import Tensor, nn
from torch.nn import functional as F

from facewright_models.config import Config
from facewright_models.networks.normalise import Normalise

STRIDES = (8, 16, 32)
ANCHOR_STRIDES = 3  # each cell has one square anchor, this many strides wide


class RetinaFaceConfig(Config):
    architecture: Literal["retinaface"] = "retinaface"
    # One of timm's MobileNetV3s, or the blocks of each stage in timm's notation
    backbone: str | tuple[str, ...] = "mobilenetv3_large_100.ra_in1k"
    separable: bool = False  # in the context blocks' 3×3 convolutions
    eca: bool = True
    pyramid_width: int = 256
    context_width: int = 256


class Predictions(NamedTuple):
    """One row for each of the A cells of all levels, in pixels of the input."""

    logits: Tensor  # N×A
    boxes: Tensor  # N×A×4: left, top, right, bottom
    landmarks: Tensor  # N×A×5×2
    mask_logits: Tensor  # N×A
    cells: Tensor  # A×3: centre x, centre y, stride

    def served(self) -> tuple[Tensor, ...]:
        """The fields of the service's `Detections`."""
        return self.boxes, self.logits.sigmoid(), self.landmarks, self.mask_logits.sigmoid()


class EfficientChannelAttention(nn.Module):
    """Rescale channels by a 1-D convolution over their means (Wang et al., 2020). N×C×H×W."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = 2 * round((math.log2(channels) - 1) / 4) + 1  # the odd nearest log2(C)/2 + 1/2
        self.conv = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)
        nn.init.zeros_(self.conv.weight)

    def forward(self, features: Tensor) -> Tensor:
        gate: Tensor = self.conv(features.mean((2, 3))[:, None]).sigmoid()
        return features * gate[:, 0, :, None, None]


def _conv(inputs: int, outputs: int, kernel: int, separable: bool = False) -> nn.Sequential:
    if separable:
        depthwise = nn.Conv2d(inputs, inputs, kernel, 1, kernel // 2, groups=inputs, bias=False)
        return nn.Sequential(depthwise, *_conv(inputs, outputs, 1))
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class ContextBlock(nn.Module):
    """SSH (Najibi et al., 2017): branches of one, two and three 3×3 convolutions, concatenated."""

    def __init__(self, inputs: int, outputs: int, separable: bool = False) -> None:
        super().__init__()
        quarter, conv = outputs // 4, partial(_conv, kernel=3, separable=separable)
        self.near = conv(inputs, 2 * quarter)
        self.shared = conv(inputs, quarter)
        self.middle = conv(quarter, quarter)
        self.far = nn.Sequential(conv(quarter, quarter), conv(quarter, quarter))

    def forward(self, features: Tensor) -> Tensor:
        shared = self.shared(features)
        return torch.cat([self.near(features), self.middle(shared), self.far(shared)], 1)


def _backbone(name: str | tuple[str, ...], pretrained: bool) -> tuple[nn.Module, nn.Sequential]:
    """What prepares the pixels, and then the stem and stages."""
    source: nn.Module
    normalise: nn.Module
    if isinstance(name, str):
        source = timm.create_model(name, pretrained, pad_type="")
        defaults = resolve_model_data_config(source)
        # The last stage only widens the map for a classifier.
        normalise, end = Normalise(defaults["mean"], defaults["std"]), -1
    else:
        source = MobileNetV3(decode_arch_def([stage.split() for stage in name]), act_layer=nn.ReLU)
        # The first batch norm does as well, and spares two passes over the photo.
        normalise, end = nn.Identity(), None
    parts = dict(source.named_children())
    stem = nn.Sequential(parts["conv_stem"], parts["bn1"])
    return normalise, nn.Sequential(stem, *list(parts["blocks"].children())[:end])


class RetinaFace(nn.Module):
    """N×3×H×W photos, with sides that are multiples of 32, to a prediction for every cell."""

    def __init__(self, config: RetinaFaceConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.normalise, self.backbone = _backbone(config.backbone, pretrained)
        with torch.no_grad():
            sample, last_at = torch.zeros(1, 3, 64, 64), {}
            for index, stage in enumerate(self.backbone.eval()):
                sample = stage(sample)
                last_at[64 // sample.shape[2]] = (index, sample.shape[1])
        self.taps, widths = zip(*(last_at[stride] for stride in STRIDES), strict=True)
        attention = EfficientChannelAttention if config.eca else nn.Identity
        self.attention = nn.ModuleList(attention(width) for width in widths)
        self.lateral = nn.ModuleList(_conv(width, config.pyramid_width, 1) for width in widths)
        self.context = nn.ModuleList(
            ContextBlock(config.pyramid_width, config.context_width, config.separable)
            for _ in STRIDES
        )
        self.heads = nn.ModuleList(_head(config.context_width) for _ in STRIDES)
        self.train()

    def forward(self, photos: Tensor) -> Predictions:
        features, maps = self.normalise(photos), []
        for index, stage in enumerate(self.backbone):
            features = stage(features)
            if index in self.taps:
                maps.append(features)
        outputs: list[Tensor] = []
        cells: list[Tensor] = []
        coarser = None
        for level in reversed(range(len(STRIDES))):
            merged = self.lateral[level](self.attention[level](maps[level]))
            if coarser is not None:
                merged = merged + F.interpolate(coarser, scale_factor=2.0)
            coarser = merged
            output = self.heads[level](self.context[level](merged))
            outputs.append(output.flatten(2))
            cells.append(_cells(output, STRIDES[level]))
        return _decode(torch.cat(outputs, 2).float(), torch.cat(cells, 1))


def _head(width: int) -> nn.Conv2d:
    """Score, box, landmarks and mask in one convolution: 1 + 4 + 10 + 1 channels."""
    head = nn.Conv2d(width, 16, 1)
    assert head.bias is not None
    nn.init.normal_(head.weight, std=0.01)
    nn.init.zeros_(head.bias)
    nn.init.constant_(head.bias[:1], -5)  # nearly every cell is background
    return head


def _cells(output: Tensor, stride: int) -> Tensor:
    rows, columns = (torch.arange(side, device=output.device) + 0.5 for side in output.shape[2:])
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    return torch.stack([x, y, torch.ones_like(x)]).flatten(1) * stride


def _decode(output: Tensor, cells: Tensor) -> Predictions:
    """N×16×A and 3×A. The cells come last, since ONNX Runtime is slow along a short last axis."""
    place, unit = cells[:2], cells[2] * (ANCHOR_STRIDES / 2)
    centre = place + output[:, 1:3] * unit
    half = output[:, 3:5].clamp(max=4).exp() * unit
    landmarks = (place + output[:, 5:15].unflatten(1, (5, 2)) * unit).flatten(1, 2)
    boxes = torch.cat([centre - half, centre + half], 1)
    return Predictions(
        output[:, 0], boxes.mT, landmarks.mT.unflatten(2, (5, 2)), output[:, 15], cells.T
    )

"""The standard embedder: a residual network with graph structure attention (GSAN).

Zeng Jinfang, Feng Linlang, Li Jieyu and Yan Lidan.
"""

from itertools import pairwise, starmap
from typing import Literal

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from facewright.vision.align import CROP_SIDE
from facewright_models.config import Config
from facewright_models.networks.gates import ZeroLinear, gate
from facewright_models.networks.normalise import Normalise


class GsanConfig(Config):
    architecture: Literal["gsan"] = "gsan"
    backbone: str = "ir"  # ArcFace's improved residual network, or a timm ResNet
    depths: tuple[int, ...] = (3, 4, 14, 3)  # blocks in each stage; a timm stage keeps its first
    attention_stages: tuple[int, ...] = (1, 2, 3, 4)  # empty turns the attention off
    graph_layers: int = 2
    reduction: int = 8
    neck: int = 512  # channels of the map that is flattened
    dimensions: int = 512

    def build(self, pretrained: bool) -> Gsan:
        return Gsan(self, pretrained)


def row_adjacency(rows: int) -> Tensor:
    """Weights 1/|i - j| between rows, with self-loops, normalised as D^-½ A D^-½."""
    position = torch.arange(rows)
    weights = 1 / (position[:, None] - position).abs().clamp(min=1)
    scale = weights.sum(1).rsqrt()
    adjacency: Tensor = scale[:, None] * weights * scale
    return adjacency


class GraphStructureAttention(nn.Module):
    """Rescale each row's channels by graph convolutions over the rows. N×C×H×W in and out."""

    adjacency: Tensor

    def __init__(self, channels: int, rows: int, layers: int = 2, reduction: int = 8) -> None:
        super().__init__()
        widths = [channels, *[channels // reduction] * (layers - 1)]
        self.norm = nn.LayerNorm(channels)
        self.layers = nn.ModuleList(starmap(nn.Linear, pairwise(widths)))
        self.layers.append(ZeroLinear(widths[-1], channels))
        self.register_buffer("adjacency", row_adjacency(rows))

    def forward(self, features: Tensor) -> Tensor:
        nodes = self.norm(features.mean(3).transpose(1, 2))  # N×H×C
        for depth, layer in enumerate(self.layers):
            nodes = layer(self.adjacency @ (F.relu(nodes) if depth else nodes))
        return features * gate(nodes)[:, :, None].permute(0, 3, 1, 2)


class ImprovedResidual(nn.Module):
    """The block of ResNet-IR (Deng et al., 2019). `se` is timm's name for the attention."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.BatchNorm2d(inputs),
            nn.Conv2d(inputs, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.PReLU(outputs),
            nn.Conv2d(outputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.se: nn.Module = nn.Identity()
        self.shortcut = nn.Sequential()
        if stride > 1:
            self.shortcut.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.shortcut.append(nn.BatchNorm2d(outputs))

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.se(self.body(features)) + self.shortcut(features)
        return output


def backbone(config: GsanConfig, pretrained: bool) -> tuple[nn.Sequential, list[nn.Sequential]]:
    """The stem and the stages."""
    if config.backbone != "ir":
        source = dict(timm.create_model(config.backbone, pretrained).named_children())
        stem = nn.Sequential(*(source[name] for name in ("conv1", "bn1", "act1", "maxpool")))
        return stem, [
            nn.Sequential(*list(source[f"layer{number}"].children())[:depth])
            for number, depth in enumerate(config.depths, 1)
        ]
    stem = nn.Sequential(nn.Conv2d(3, 64, 3, 1, 1, bias=False), nn.BatchNorm2d(64), nn.PReLU(64))
    stages = []
    for index, depth in enumerate(config.depths):
        width = 64 << index
        rest = (ImprovedResidual(width, width, 1) for _ in range(depth - 1))
        stages.append(nn.Sequential(ImprovedResidual(max(width // 2, 64), width, 2), *rest))
    return stem, stages


class Gsan(nn.Module):
    """N×3×112×112 aligned crops to N×D embeddings of unit length."""

    def __init__(self, config: GsanConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.normalise = Normalise()
        self.stem, stages = backbone(config, pretrained)
        self.stages = nn.Sequential(*stages)
        with torch.no_grad():
            sample = self.stem.eval()(torch.zeros(1, 3, CROP_SIDE, CROP_SIDE))
            for number, stage in enumerate(stages, 1):
                sample = stage.eval()(sample)
                _, channels, rows, columns = sample.shape
                for block in stage if number in config.attention_stages else ():
                    block.se = GraphStructureAttention(
                        channels, rows, config.graph_layers, config.reduction
                    )
        self.head = nn.Sequential(
            nn.Conv2d(channels, config.neck, 1, bias=False),
            nn.BatchNorm2d(config.neck),
            nn.Flatten(),
            nn.Linear(config.neck * rows * columns, config.dimensions, bias=False),
            nn.BatchNorm1d(config.dimensions),
        )
        self.train()

    def forward(self, crops: Tensor) -> Tensor:
        return F.normalize(self.head(self.stages(self.stem(self.normalise(crops)))).float())

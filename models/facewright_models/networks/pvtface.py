"""The masked embedder, PVTFace: a pyramid transformer that fuses a class token from each stage.

Ran Ruisheng, Gao Tianyu and Fang Bin.
"""

from typing import Literal, Self

import torch
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from facewright.vision.align import CROP_SIDE
from facewright_models.config import Config
from facewright_models.networks.gsan import GsanConfig, backbone
from facewright_models.networks.normalise import Normalise
from facewright_models.networks.transformer import encoder, learnt_tokens, to_map, to_tokens

FIRST_SIDE = 14  # the first stage has 196 tokens


class PvtFaceConfig(Config):
    architecture: Literal["pvtface"]
    # A timm ResNet whose first two stages make the tokens. Without one they are 8 px patches.
    tokeniser: str | None = None
    tokeniser_depths: tuple[int, int] = (1, 1)
    widths: tuple[int, ...] = (64, 128, 320, 512)
    depths: tuple[int, ...] = (3, 4, 6, 3)
    heads: tuple[int, ...] = (1, 2, 5, 8)
    mlp_ratios: tuple[int, ...] = (8, 8, 4, 4)
    # Above 1, keys and values are pooled by this factor, as in the PVT that the paper improves on.
    reductions: tuple[PositiveInt, ...] = (1, 1, 1, 1)
    fusion: Literal["concatenate", "add", "last"] = "concatenate"
    dimensions: int = 512

    @model_validator(mode="after")
    def _one_value_for_each_stage(self) -> Self:
        lists = (self.widths, self.depths, self.heads, self.mlp_ratios, self.reductions)
        if len(set(map(len, lists))) > 1:
            raise ValueError("give widths, depths, heads, mlp_ratios and reductions equal lengths")
        return self

    def build(self, pretrained: bool) -> PvtFace:
        return PvtFace(self, pretrained)


class ReducedAttention(nn.Module):
    """Spatial-reduction attention: every token attends to the class token and a pooled map."""

    def __init__(self, width: int, heads: int, side: int, reduction: int) -> None:
        super().__init__()
        self.side, self.norm = side, nn.LayerNorm(width)
        self.reduce = nn.Conv2d(width, width, reduction, reduction)
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)

    def forward(self, tokens: Tensor, **_: object) -> Tensor:
        pooled = self.norm(to_tokens(self.reduce(to_map(tokens[:, 1:], self.side))))
        keys = torch.cat([tokens[:, :1], pooled], 1)
        output: Tensor = self.attention(tokens, keys, keys, need_weights=False)[0]
        return output


class Stage(nn.Module):
    """A map to a smaller, wider map and to that stage's class token."""

    def __init__(self, config: PvtFaceConfig, index: int, patches: nn.Conv2d, side: int) -> None:
        super().__init__()
        width, heads = config.widths[index], config.heads[index]
        self.patches, self.side = patches, side
        self.patch_norm, self.norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.token, self.positions = learnt_tokens(1, width), learnt_tokens(side**2 + 1, width)
        self.layers = encoder(width, config.depths[index], heads, width * config.mlp_ratios[index])
        for layer in self.layers if config.reductions[index] > 1 else ():
            layer.attn = ReducedAttention(width, heads, side, config.reductions[index])

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.patch_norm(to_tokens(self.patches(features)))
        tokens = torch.cat([self.token.expand(tokens.shape[0], -1, -1), tokens], 1)
        tokens = self.norm(self.layers(tokens + self.positions))
        return to_map(tokens[:, 1:], self.side), tokens[:, 0]


class PvtFace(nn.Module):
    """N×3×112×112 aligned crops to N×D embeddings of unit length."""

    def __init__(self, config: PvtFaceConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.fusion, self.tokeniser = config.fusion, nn.Sequential(Normalise())
        if config.tokeniser:
            resnet = GsanConfig(backbone=config.tokeniser, depths=config.tokeniser_depths)
            stem, stages = backbone(resnet, pretrained)
            self.tokeniser.extend([stem, *stages])
        with torch.no_grad():
            sample = self.tokeniser.eval()(torch.zeros(1, 3, CROP_SIDE, CROP_SIDE))
        _, channels, side, _ = sample.shape
        self.stages = nn.ModuleList()
        for index, width in enumerate(config.widths):
            patch = 2 if index else side // FIRST_SIDE
            padding = side % patch  # seven rows make four patches
            side = (side + 2 * padding) // patch
            patches = nn.Conv2d(channels, width, patch, patch, padding)
            self.stages.append(Stage(config, index, patches, side))
            channels = width
        fused = config.widths[-1:] if config.fusion == "last" else config.widths
        self.widen = nn.ModuleList(nn.Linear(width, config.dimensions) for width in fused)
        inputs = config.dimensions * (len(fused) if config.fusion == "concatenate" else 1)
        self.head = nn.Sequential(
            nn.Linear(inputs, config.dimensions, bias=False), nn.BatchNorm1d(config.dimensions)
        )
        self.train()

    def forward(self, crops: Tensor) -> Tensor:
        features, tokens = self.tokeniser(crops), []
        for stage in self.stages:
            features, token = stage(features)
            tokens.append(token)
        wide = [widen(t) for widen, t in zip(self.widen, tokens[-len(self.widen) :], strict=True)]
        fused = torch.cat(wide, 1) if self.fusion == "concatenate" else torch.stack(wide).sum(0)
        return F.normalize(self.head(fused).float())

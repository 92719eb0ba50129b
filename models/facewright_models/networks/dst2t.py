"""The cross-age embedder: DST2T-ViT, whose MSADM block takes the age part out of its last map.

Liu Ermao and Zhi Min, Inner Mongolia Normal University.
"""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from facewright_models.config import Config
from facewright_models.networks.normalise import Normalise
from facewright_models.networks.transformer import encoder, learnt_tokens, to_map, to_tokens

STEM_WIDTH, STEM_SIDE, SIDE = 32, 28, 7


class Dst2tConfig(Config):
    architecture: Literal["dst2t"]
    token_width: int = 64
    separable: bool = True  # otherwise the tokeniser's convolutions are full ones
    width: int = 384
    depth: int = 14
    heads: int = 6
    hidden: int = 1152
    msadm: bool = True  # otherwise identity and age are both read from the whole map
    strips: tuple[int, ...] = (3, 5, 7)  # up to the side of the map
    neck: int = 384  # channels of the map that is flattened
    age_dimensions: int = 64
    dimensions: int = 512

    def build(self, pretrained: bool) -> Dst2t:
        """It has no backbone with ImageNet weights."""
        return Dst2t(self)


def _depthwise(channels: int, kernel: tuple[int, int], stride: int = 1) -> nn.Conv2d:
    padding = (kernel[0] // 2, kernel[1] // 2)
    return nn.Conv2d(channels, channels, kernel, stride, padding, groups=channels)


class TokenStep(nn.Module):
    """One transformer layer over a map, then a convolution that halves its side."""

    def __init__(self, width: int, outputs: int, side: int, separable: bool) -> None:
        super().__init__()
        self.side, self.layer = side, encoder(width, 1, 1, width)
        self.shrink = (
            nn.Sequential(_depthwise(width, (3, 3), 2), nn.Conv2d(width, outputs, 1))
            if separable
            else nn.Sequential(nn.Conv2d(width, outputs, 3, 2, 1))
        )
        self.shrink.append(nn.BatchNorm2d(outputs))

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.shrink(to_map(self.layer(to_tokens(features)), self.side))
        return output


class Msadm(nn.Module):
    """The age part of a map, by channel attention and then spatial attention. N×C×H×W."""

    def __init__(self, channels: int, strips: tuple[int, ...]) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.zeros(1))  # the logit of the average's share
        self.channel = nn.Sequential(
            nn.Conv1d(1, 1, 5, padding=2), nn.Conv1d(1, 1, 5, padding=2), nn.Sigmoid()
        )
        self.local = _depthwise(channels, (3, 3))
        self.strips = nn.ModuleList(
            nn.Sequential(_depthwise(channels, (1, k)), _depthwise(channels, (k, 1)))
            for k in strips
        )
        self.mix = nn.Conv2d(channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        alpha = self.alpha.sigmoid()
        pooled = alpha * features.mean((2, 3)) + (1 - alpha) * features.amax((2, 3))
        features = features * self.channel(pooled[:, None])[:, 0, :, None, None]
        local = self.local(features)
        age: Tensor = features * self.mix(sum((s(local) for s in self.strips), local)).sigmoid()
        return age


class Dst2t(nn.Module):
    """N×3×112×112 aligned crops to N×D embeddings of unit length."""

    def __init__(self, config: Dst2tConfig) -> None:
        super().__init__()
        narrow, width = config.token_width, config.width
        self.tokeniser = nn.Sequential(
            Normalise(),
            nn.Conv2d(3, STEM_WIDTH, 7, 2, 3, bias=False),
            nn.BatchNorm2d(STEM_WIDTH),
            nn.MaxPool2d(3, 2, 1),
            nn.Conv2d(STEM_WIDTH, narrow, 1),
            TokenStep(narrow, narrow, STEM_SIDE, config.separable),
            TokenStep(narrow, width, STEM_SIDE // 2, config.separable),
        )
        self.positions = learnt_tokens(SIDE**2, width)
        self.trunk = encoder(width, config.depth, config.heads, config.hidden)
        self.norm = nn.LayerNorm(width)
        self.msadm = Msadm(width, config.strips) if config.msadm else None
        self.head = nn.Sequential(
            nn.Conv2d(width, config.neck, 1, bias=False),
            nn.BatchNorm2d(config.neck),
            nn.Flatten(),
            nn.Linear(config.neck * SIDE**2, config.dimensions, bias=False),
            nn.BatchNorm1d(config.dimensions),
        )

    def forward(self, crops: Tensor, with_age: bool = False) -> Tensor | tuple[Tensor, Tensor]:
        """The embeddings and, `with_age`, the N×width mean of the map's age part."""
        tokens = to_tokens(self.tokeniser(crops)) + self.positions
        identity = age = to_map(self.norm(self.trunk(tokens)), SIDE)
        if self.msadm:
            age = self.msadm(identity)
            identity = identity - age
        embeddings = F.normalize(self.head(identity).float())
        return (embeddings, age.mean((2, 3))) if with_age else embeddings

"""Random changes to a whole batch, on the device that trains. N×3×H×W from 0 to 255, in and out.

They use no matrix product, which mixed precision would round to 16 bits.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def jitter(crops: Tensor, strength: float) -> Tensor:
    """Put each crop a little out of place, and mirror half of them.

    At strength 1 the deviations are 3° of turn, 3% of scale and 1.5% of shift.
    """
    zoom, turn, across, down = strength * _normal(crops, 4)[..., 0]
    scale, angle = (0.03 * zoom).exp(), math.radians(3) * turn
    cos, sin = scale * angle.cos(), scale * angle.sin()
    x, y = _grid(crops).unbind(2)
    x = x * torch.where(torch.rand_like(zoom) < 0.5, -1, 1)
    grid = torch.stack([cos * x - sin * y + 0.03 * across, sin * x + cos * y + 0.03 * down], 3)
    return _sample(crops, grid)


def recolour(pixels: Tensor, strength: float, grey: float = 0.1) -> Tensor:
    """Change saturation, contrast, brightness and tint; with chance `grey`, remove the colour."""
    saturation, contrast, brightness = (0.15 * strength * _normal(pixels, 3)).exp()
    coloured = torch.rand_like(saturation) >= grey
    tint = (0.04 * strength * coloured * torch.cat([*_normal(pixels, 3)], 1)).exp()
    saturation, gain = saturation * coloured, brightness * tint
    red, green, blue = pixels.split(1, 1)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue  # ITU-R BT.601
    rest = contrast * (1 - saturation) * luma + 100 * (1 - contrast)
    return torch.addcmul(rest, pixels, contrast * saturation).mul_(gain).clamp_(0, 255)


def invent(crops: Tensor) -> Tensor:
    """Faces of nobody: each crop merged with the one before it, and then bent.

    The merging runs from an even mix of the two to a patchwork of their features.
    """
    lean, patchiness = 1.5 * _normal(crops, 1)[0], 4 * torch.rand_like(crops[:, :1, :1, :1])
    share = (lean + patchiness * _smooth_noise(crops, 1, 5)).sigmoid()
    bend = 0.035 * torch.rand_like(lean) * _smooth_noise(crops, 2, 6)
    return _sample(crops.lerp(crops.roll(1, 0), share), _grid(crops) + bend.permute(0, 2, 3, 1))


def _normal(pixels: Tensor, count: int) -> Tensor:
    return torch.randn(count, len(pixels), 1, 1, 1, device=pixels.device)


def _smooth_noise(pixels: Tensor, channels: int, cells: int) -> Tensor:
    coarse = torch.randn(len(pixels), channels, cells, cells, device=pixels.device)
    return F.interpolate(coarse, pixels.shape[2:], mode="bilinear", align_corners=True)


def _grid(crops: Tensor) -> Tensor:
    """S×S×2: each pixel's x and y, from -1 to 1."""
    steps = torch.linspace(-1, 1, crops.shape[2], device=crops.device)
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), 2)


def _sample(crops: Tensor, grid: Tensor) -> Tensor:
    """Bilinear sampling would make every training crop softer than a served one."""
    sampled = F.grid_sample(crops, grid, "bicubic", "border", align_corners=True)
    return sampled.contiguous(memory_format=torch.channels_last)

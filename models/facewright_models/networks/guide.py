"""The bundled standard embedder, which gives a specialist first weights and a map to imitate.

A transformer learns slowly from one vector a face. The map says what to find at each place.
"""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from facewright.runtime.manifest import locate
from facewright_models.networks.dst2t import Dst2t
from facewright_models.networks.gsan import GsanConfig
from facewright_models.networks.pvtface import PvtFace
from facewright_models.training.weights import load_weights, read_weights


class Guide(nn.Module):
    """Call it after the student, on the same crops, for the distance between their 7×7 maps."""

    def __init__(self, student: Dst2t | PvtFace) -> None:
        super().__init__()
        manifest, path = locate("standard", None)
        source = GsanConfig(**manifest.training["recipe"]["network"]).build(pretrained=False)
        load_weights(source, read_weights(path))
        self.front = nn.Sequential(source.normalise, source.stem, source.stages, source.head[:2])
        self.front.requires_grad_(False).eval()
        self.narrow: nn.Module = nn.Identity()
        if isinstance(student, Dst2t):
            _copy_what_fits(source.head[3:], student.head[3:])
            student.head[1].register_forward_hook(self._keep)
        else:
            _copy_what_fits(
                nn.Sequential(source.normalise, source.stem, *source.stages), student.tokeniser
            )
            stage = student.stages[1]
            stage.register_forward_hook(self._keep)
            self.narrow = nn.Conv2d(
                len(stage.get_parameter("norm.weight")), len(source.get_parameter("head.1.bias")), 1
            )

    def train(self, mode: bool = True) -> Self:
        return self

    def forward(self, crops: Tensor) -> Tensor:
        with torch.no_grad():
            wanted = self.front(crops).float()
        return F.mse_loss(self.narrow(self._seen).float(), wanted) / wanted.var()

    def _keep(self, _layer: nn.Module, _inputs: Any, output: Tensor | tuple[Tensor, ...]) -> None:
        self._seen = output[0] if isinstance(output, tuple) else output


def _copy_what_fits(source: nn.Module, target: nn.Module) -> None:
    """What is copied stays fixed, which also spares its gradients."""
    weights = source.state_dict()
    for name, tensor in target.state_dict(keep_vars=True).items():
        if name in weights and weights[name].shape == tensor.shape:
            tensor.requires_grad_(False).copy_(weights[name])

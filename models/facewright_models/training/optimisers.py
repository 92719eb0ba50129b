"""Optimisers, among them Muon with each matrix's norm held fixed."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import SGD, AdamW, Optimizer

from facewright_models.networks.gates import ZeroLinear
from facewright_models.training.schedule import Training


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring all singular values near one, by five Newton-Schulz steps (Jordan et al., 2024)."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    matrices = matrices / (_norms(matrices) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices


def _norms(matrices: Tensor) -> Tensor:
    norms: Tensor = torch.linalg.matrix_norm(matrices, keepdim=True)
    return norms


class Muon(Optimizer):
    """Turn each weight matrix by `lr` of its norm, along its orthogonalised momentum.

    Weights of one shape are stacked, since a GPU spends a small matrix's time on starting kernels.
    """

    def __init__(self, weights: Iterable[Tensor], lr: float, dtype: torch.dtype) -> None:
        alike: dict[torch.Size, list[Tensor]] = {}
        for weight in weights:
            alike.setdefault(weight.shape, []).append(weight)
        groups = [{"params": group} for group in alike.values()]
        super().__init__(groups, {"lr": lr, "momentum": 0.9})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            members = group["params"]
            weights = torch.stack(members).flatten(2)
            gradients = torch.stack([weight.grad for weight in members]).flatten(2)
            state = self.state[members[0]]
            if not state:
                state["momentum"] = torch.zeros_like(weights)
            state["momentum"].lerp_(gradients, 1 - group["momentum"])
            ahead = gradients.lerp(state["momentum"], group["momentum"])
            update, norms = orthogonalise(ahead.to(self._dtype)).float(), _norms(weights)
            weights -= update * (group["lr"] * norms / (_norms(update) + 1e-12))
            weights *= norms / (_norms(weights) + 1e-12)
            for weight, turned in zip(members, weights, strict=True):
                weight.copy_(turned.view(weight.shape))


def _is_hidden_matrix(layer: nn.Module) -> bool:
    """Depthwise filters are not matrices; outputs and zeroed gates must be free to grow."""
    return (
        isinstance(layer, nn.Linear | nn.Conv2d)
        and layer.weight.requires_grad
        and min(layer.weight.shape[:2]) >= 16
        and not isinstance(layer, ZeroLinear)
    )


def build_optimisers(model: nn.Module, config: Training, dtype: torch.dtype) -> list[Optimizer]:
    matrices = [
        layer.get_parameter("weight")
        for layer in model.modules()
        if config.optimiser == "muon" and _is_hidden_matrix(layer)
    ]
    taken = set(matrices)
    rest = [
        parameter
        for parameter in model.parameters()
        if parameter.requires_grad and parameter not in taken
    ]
    groups = [
        {"params": [p for p in rest if p.ndim > 1], "weight_decay": config.weight_decay},
        {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0.0},
    ]
    if config.optimiser == "sgd":
        return [SGD(groups, config.rate, momentum=0.9)]
    adamw = AdamW(groups, config.rate, betas=(0.9, 0.99), fused=True)
    return [adamw, Muon(matrices, config.muon_rate, dtype)] if matrices else [adamw]

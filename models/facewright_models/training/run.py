"""Starting or resuming a run in its folder."""

import math
from pathlib import Path

import torch

from facewright.errors import ConflictError
from facewright_models.tasks.recipes import parse_recipe
from facewright_models.tasks.task import Recipe
from facewright_models.training.checkpoint import FILE, Checkpoint
from facewright_models.training.hardware import claim_hardware
from facewright_models.training.loop import Trainer
from facewright_models.training.weights import load_weights, read_weights

_MAY_CHANGE = {
    *("minutes", "epochs", "steps", "rate", "muon_rate"),
    *("checkpoint_minutes", "precision", "compile"),
}


def train(
    recipe: Recipe,
    data: Path,
    run: Path,
    *,
    init: Path | None = None,
    device: str = "auto",
    pause_minutes: float = math.inf,
    workers: int = 0,
) -> Trainer:
    """Resume the run in `run`, or start it from `init`: an exported .onnx file or another run."""
    config, resuming = recipe.training, (run / FILE).exists()
    checkpoint = Checkpoint.load(run) if resuming else None
    if checkpoint:
        _check_unchanged(parse_recipe(checkpoint.recipe), recipe, run)
    with claim_hardware(device, config.precision) as hardware:
        torch.manual_seed(config.seed)
        task = recipe.build_task(data, pretrained=config.pretrained and not (resuming or init))
        if init and not resuming:
            weights = Checkpoint.load(init).network_weights if init.is_dir() else read_weights(init)
            load_weights(task.network, weights)
        checkpoint = checkpoint or Checkpoint({}, task.card)
        checkpoint.recipe = recipe.model_dump(mode="json")
        run.mkdir(parents=True, exist_ok=True)
        trainer = Trainer(task, config, hardware, checkpoint, run)
        trainer.fit(pause_minutes, workers)
    return trainer


def _check_unchanged(before: Recipe, now: Recipe, run: Path) -> None:
    old, new = (
        recipe.model_dump(exclude={"training", "training_data", "licence"})
        | recipe.training.model_dump(exclude=_MAY_CHANGE)
        for recipe in (before, now)
    )
    if changed := [name for name in new if new[name] != old.get(name)]:
        raise ConflictError(
            "config_changed",
            f"The run in {run} was started with another {', '.join(changed)}. "
            f"Restore that, or start a new run with --init {run}.",
        )

"""The training loop."""

import json
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from facewright.errors import SetupError
from facewright_models.tasks.task import Batch, Draw, Task
from facewright_models.training.checkpoint import Checkpoint
from facewright_models.training.hardware import Hardware
from facewright_models.training.optimisers import build_optimisers
from facewright_models.training.schedule import Training


class _Batches(Dataset[Batch]):
    """A step's batch depends on the step alone, which is what makes resuming exact."""

    def __init__(self, task: Task, config: Training, hardware: Hardware) -> None:
        self._task, self._config, self._hardware = task, config, hardware

    def __getitem__(self, step: int) -> Batch:
        number = step * self._hardware.processes + self._hardware.rank
        return self._task.batch(Draw(self._config.seed, number, self._config.batch))


class Trainer:
    """Takes a task from the state in `checkpoint` to the end of its schedule."""

    def __init__(
        self, task: Task, config: Training, hardware: Hardware, checkpoint: Checkpoint, run: Path
    ) -> None:
        self.task, self.config, self.hardware = task, config, hardware
        self.state, self.run = checkpoint, run
        task.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        matrix_dtype = torch.bfloat16 if hardware.dtype == torch.bfloat16 else torch.float32
        self.optimisers = build_optimisers(task, config, matrix_dtype)
        self.scaler = torch.GradScaler(
            hardware.device.type, enabled=hardware.dtype == torch.float16
        )
        if checkpoint.step:
            task.load_state_dict(checkpoint.weights)
            for optimiser, saved in zip(self.optimisers, checkpoint.optimisers, strict=True):
                optimiser.load_state_dict(saved)
            if checkpoint.scaler:
                self.scaler.load_state_dict(checkpoint.scaler)
        if config.compile and hardware.device.type == "cuda":
            task.compile_networks()
        self.model = DistributedDataParallel(task) if hardware.processes > 1 else task

    @property
    def progress(self) -> float:
        state = self.state
        return self.config.progress(state.step, state.seconds, state.examples / self.task.examples)

    def fit(self, pause_minutes: float = math.inf, workers: int = 0) -> None:
        """Train to the end, or pause at a checkpoint after some minutes or on a signal."""
        state = self.state
        batches = DataLoader(
            _Batches(self.task, self.config, self.hardware),
            batch_size=None,
            sampler=range(state.step, 2**62),
            num_workers=workers,
            pin_memory=self.hardware.device.type == "cuda",
            # Any other way would send each worker a copy of the memory-mapped data.
            multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
            worker_init_fn=_leave_signals_to_the_parent,
        )
        bar = tqdm(
            total=1.0,
            initial=min(self.progress, 1.0),
            bar_format="{percentage:3.0f}%|{bar}| {remaining} left{postfix}",
            disable=self.hardware.rank > 0,
            mininterval=1,
            smoothing=0,
        )
        resumed = saved = state.seconds
        origin = None
        recent: dict[str, float] = {}
        with bar, _stop_signal() as stop:
            for batch in batches if self.progress < 1 else ():
                for name, loss in self._step(batch).items():
                    recent[name] = 0.95 * recent.get(name, loss) + 0.05 * loss
                origin = origin or time.monotonic() - resumed  # compiling spends no budget
                state.step += 1
                state.examples += self.config.batch * self.hardware.processes
                state.seconds, stopped = self.hardware.greatest(
                    time.monotonic() - origin, stop.is_set()
                )
                bar.set_postfix({"step": state.step, **recent}, refresh=False)
                bar.update(min(self.progress, 1.0) - bar.n)
                over = (
                    stopped or self.progress >= 1 or state.seconds - resumed >= 60 * pause_minutes
                )
                if over or state.seconds - saved >= 60 * self.config.checkpoint_minutes:
                    saved = state.seconds
                    self._save(recent)
                if over:
                    break

    def _step(self, batch: Batch) -> dict[str, float]:
        config, hardware = self.config, self.hardware
        torch.manual_seed(hash((config.seed, self.state.step, hardware.rank)))
        factor = config.rate_factor(self.state.step, self.progress)
        batch = {name: part.to(hardware.device, non_blocking=True) for name, part in batch.items()}
        with hardware.autocast():
            losses = self.model(batch)
        self.scaler.scale(torch.stack(list(losses.values())).sum()).backward()
        for optimiser in self.optimisers:
            self.scaler.unscale_(optimiser)
        norm = nn.utils.clip_grad_norm_(self.task.parameters(), config.clip)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * factor
            self.scaler.step(optimiser)
            optimiser.zero_grad()
        self.scaler.update()
        size, *values = torch.stack([norm, *losses.values()]).tolist()  # the step's one wait
        if not math.isfinite(size) and not self.scaler.is_enabled():
            raise SetupError(
                "diverged", "The gradient is not finite. Lower training.rate, and resume."
            )
        return dict(zip(losses, values, strict=True))

    def _save(self, losses: dict[str, float]) -> None:
        if self.hardware.rank > 0:
            return
        state = self.state
        with torch.no_grad(), _any_shapes(), self.hardware.autocast():
            state.figures = self.task.eval().validate(self.hardware.device)
        state.weights = self.task.train().state_dict()
        state.optimisers = [optimiser.state_dict() for optimiser in self.optimisers]
        state.scaler = self.scaler.state_dict()
        state.save(self.run)
        line = {"step": state.step, "minutes": state.seconds / 60, **losses, **state.figures}
        text = json.dumps({name: round(value, 4) for name, value in line.items()})
        tqdm.write(text)
        with (self.run / "log.jsonl").open("a") as log:
            print(text, file=log)


@contextmanager
def _any_shapes() -> Iterator[None]:
    """Neither compile nor tune kernels for shapes that come up once."""
    with torch.compiler.set_stance("force_eager"), torch.backends.cudnn.flags(enabled=True):
        yield


@contextmanager
def _stop_signal() -> Iterator[threading.Event]:
    stop = threading.Event()
    before = {
        number: signal.signal(number, lambda *_: stop.set())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _leave_signals_to_the_parent(_worker: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)

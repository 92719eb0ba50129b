"""The served models, loaded once and warmed."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from facewright.defaults import Device
from facewright.errors import ConflictError, SetupError
from facewright.runtime.batching import Batcher, Outputs
from facewright.runtime.calibration import Blend
from facewright.runtime.devices import open_session
from facewright.runtime.manifest import MODEL_NAMES, SPECIALISTS, locate, model_path, twin_path
from facewright.runtime.resident import Resident, gpu_thread
from facewright.runtime.timing import stage

log = logging.getLogger(__name__)
# ONNX Runtime keeps its peak memory for ever, unless told otherwise after an unusually large input.
_LARGE = 1024 * 1024 * 3
_GIVE_BACK = ort.RunOptions()
_GIVE_BACK.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")


class Model:
    """Call it on N×H×W×3 RGB bytes, from any thread."""

    def __init__(
        self, name: str, folder: Path | None, device: Literal["cpu", "cuda"], threads: int
    ) -> None:
        self.manifest, path = locate(name, folder)
        self.device = device
        calibration = self.manifest.calibration
        probe = calibration.child_probe if calibration else None
        self.child_probe: NDArray[np.floating] | None = (
            np.array(probe, np.float32) if probe else None
        )
        # A CPU is fastest on one crop at a time, which stays in its cache.
        self.batch_size = 64 if device == "cuda" and self.manifest.batched else 1
        self._run: Callable[[NDArray[np.uint8]], Outputs]
        if device == "cuda":
            resident = gpu_thread().submit(Resident, path).result()
            shared = self.batch_size if self.manifest.input_size else 1  # photos differ in shape
            self._run = Batcher(resident, gpu_thread(), shared)
        else:
            path = twin_path(path) if self.manifest.int8_sha256 else path
            self._run = partial(_run_on_cpu, open_session(path, device, threads))
        side = self.manifest.input_size or 640
        self(np.zeros((1, side, side, 3), np.uint8))

    def __call__(self, pixels: NDArray[np.uint8]) -> Outputs:
        with stage(self.manifest.name):
            return self._run(pixels)


def _run_on_cpu(session: ort.InferenceSession, pixels: NDArray[np.uint8]) -> Outputs:
    return session.run(None, {"pixels": pixels}, _GIVE_BACK if pixels.size > _LARGE else None)


class Embedder(NamedTuple):
    """A model for every face, and specialists that join it for some."""

    model: Model
    blends: Sequence[tuple[Blend, Model]] = ()

    @property
    def label(self) -> str:
        models = [self.model, *(specialist for _, specialist in self.blends)]
        return "+".join(f"{m.manifest.name}@{m.manifest.sha256[:12]}" for m in models)


class Models:
    """The three that the service always needs, and specialist embedders as they are asked for."""

    def __init__(self, folder: Path | None, device: Literal["cpu", "cuda"], threads: int) -> None:
        self._load = partial(Model, folder=folder, device=device, threads=threads)
        self.detector, self.standard, self.expression = map(self._load, MODEL_NAMES.values())
        self._embedders = {"standard": Embedder(self.standard)}
        self._loading = threading.Lock()
        self.manifests = [self.detector.manifest, self.standard.manifest, self.expression.manifest]
        for name in SPECIALISTS:
            if model_path(name, folder).exists():
                manifest, _ = locate(name, folder)
                if manifest.space == self.standard.manifest.space:
                    self.manifests.append(manifest)
                else:
                    log.warning("The %s embedder is left out: its space is another.", name)
        calibration, hashes = self.standard.manifest.calibration, {m.sha256 for m in self.manifests}
        blends = [
            (blend, self.embedder(blend.specialist).model)
            for blend in (calibration.blends if calibration else ())
            if blend.sha256 in hashes
        ]
        self._embedders["auto"] = Embedder(self.standard, blends)

    @classmethod
    def load(cls, folder: Path | None = None, device: Device = "cpu", threads: int = 1) -> Models:
        if device != "auto":
            return cls(folder, device, threads)
        try:
            models, reason = cls(folder, "cuda", threads), ""
        except SetupError as error:
            models, reason = cls(folder, "cpu", threads), error.message
        log.info("Device auto chose %s. %s", models.detector.device, reason)
        return models

    def embedder(self, name: str) -> Embedder:
        if name not in self._embedders:
            if all(manifest.name != name for manifest in self.manifests):
                raise ConflictError(
                    "no_embedder",
                    f"No {name} embedder is installed in the standard one's space. "
                    "Leave the option out, or serve one with --weights.",
                )
            with self._loading:
                self._embedders[name] = self._embedders.get(name) or Embedder(self._load(name))
        return self._embedders[name]

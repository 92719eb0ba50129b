"""Check that every model gives the processor's answers on CUDA, and time it there."""

import sys
import timeit
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import onnxruntime as ort

from facewright.errors import FacewrightError
from facewright.runtime.devices import open_session
from facewright.runtime.manifest import TASKS, model_path
from facewright.runtime.model import Model
from facewright.runtime.resident import REGULAR
from facewright.vision.decode import Photo
from facewright.vision.detections import Pixels
from facewright.vision.pipeline import Sighting

EXAMPLES = Path(__file__).parents[1] / "examples"
TOLERANCE = 0.02  # of each output's largest value; a GPU multiplies with 10-bit fractions


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, help="a folder that export wrote")
    weights = parser.parse_args().weights
    detector = Model("detector", weights, "cpu", 1)
    photos = [Photo(path.read_bytes()) for path in sorted(EXAMPLES.glob("*.jpg"))]
    sightings = [Sighting.detect(photo, detector) for photo in photos]
    worst = 0.0
    print("| Model | Input | Greatest difference | ms | ms as a graph |\n|---|---|---|---|---|")
    for name in (name for name in TASKS if model_path(name, weights).exists()):
        model = Model(name, weights, "cuda", 1)
        exact = open_session(model_path(name, weights), "cpu", 1)  # not the int8 twin
        for pixels in _inputs(model, sightings):
            first, plain = _gap(exact, model, pixels), _milliseconds(model, pixels, REGULAR - 2)
            _milliseconds(model, pixels, 5)  # by now the shape is captured as a graph
            gap = np.maximum(first, _gap(exact, model, pixels[:, :, ::-1].copy()))
            worst, shape = np.maximum(worst, gap), "×".join(map(str, pixels.shape[:3]))
            graph = _milliseconds(model, pixels, 50)
            print(f"| {name} | {shape} | {gap:.1e} | {plain:.2f} | {graph:.2f} |")
    print("CUDA agrees with the processor." if worst <= TOLERANCE else "CUDA's answers differ.")
    return 0 if worst <= TOLERANCE else 1


def _inputs(model: Model, sightings: list[Sighting]) -> list[Pixels]:
    if not model.manifest.input_size:
        pixels = sightings[0].photo.pixels()
        return [np.tile(pixels, (4, 4, 1))[None, :rows, :640].copy() for rows in (256, 480)]
    crops = np.stack([sighting.crop_for(model, 0) for sighting in sightings])
    return [crops[:1], crops[np.arange(model.batch_size) % len(crops)]]


def _gap(exact: ort.InferenceSession, model: Model, pixels: Pixels) -> float:
    pairs = zip(exact.run(None, {"pixels": pixels}), model(pixels), strict=True)
    return float(np.max([np.abs(cpu - gpu).max() / np.abs(cpu).max() for cpu, gpu in pairs]))


def _milliseconds(model: Model, pixels: Pixels, calls: int) -> float:
    return 1000 * float(np.median(timeit.repeat(lambda: model(pixels), repeat=calls, number=1)))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except FacewrightError as error:
        sys.exit(str(error))

"""Adding models from a folder or Hugging Face: pinned, checked and calibrated, or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

from facewright.errors import InputError, SetupError
from facewright.runtime.manifest import (
    EXPRESSIONS,
    TASKS,
    file_hash,
    locate,
    model_files,
    move_model,
    twin_path,
)
from facewright.runtime.model import Model
from facewright_exporters.foreign import ForeignEmbedder
from facewright_exporters.parity import probes
from facewright_models.calibration.calibrate import calibrate
from facewright_models.calibration.sample import photos_of_people

LEAST_ACCEPTED = 50  # per cent of clear pairs of one person; under it the embedder is misread


def add_models(
    source: str,
    weights: Path,
    *,
    foreign: ForeignEmbedder | None = None,
    people: Path | None = None,
    revision: str | None = None,
    sha256: str | None = None,
) -> Iterator[str]:
    """Put the source's models into `weights`, and say what was done."""
    foreign = foreign or ForeignEmbedder.known(source)
    if foreign and not people:
        raise _uncalibrated()
    files = [foreign.file] if foreign else [f.name for n in TASKS for f in model_files(n, Path())]
    folder, origin = _fetch(source, files, revision)
    names = ["standard"] if foreign else [n for n in TASKS if (folder / f"{n}.json").is_file()]
    if not names:
        raise InputError(
            "no_weights",
            f"{source} holds no exported model. Describe another's embedder with --embedder.",
        )
    originals = {name: folder / (foreign.file if foreign else f"{name}.onnx") for name in names}
    hashes = {name: file_hash(path) for name, path in originals.items()}
    if sha256 and set(hashes.values()) != {sha256.lower()}:
        raise SetupError("bad_weights", f"The SHA-256 is {', '.join(hashes.values())}, not that.")
    weights.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=weights) as scratch:
        staged = Path(scratch)
        if "detector" not in names:
            _copy("detector", weights, staged)  # the one that it will be served behind
        for name in sorted(names, key="standard".__eq__):  # it is calibrated with the others
            if foreign:
                foreign.convert(originals[name], staged)
            else:
                _copy(name, folder, staged)
            manifest, _ = locate(name, staged)
            manifest.origin = f"{origin}{originals[name].name}, SHA-256 {hashes[name]}"
            if sha256:  # which does not vouch for the twin
                manifest.int8_sha256 = None
                twin_path(staged / name).unlink(missing_ok=True)
            manifest.write(staged)
            _check(name, staged)
            if manifest.task == "embedder" and people:
                yield calibrate(staged, name, photos_of_people(people), None, LEAST_ACCEPTED)
            elif manifest.task == "embedder" and not manifest.calibration:
                raise _uncalibrated()
        for name in names:
            move_model(name, staged, weights)
    yield f"Added {', '.join(names)}. Serve with --weights {weights}"


def _fetch(source: str, files: list[str], revision: str | None) -> tuple[Path, str]:
    """The folder that holds the files, and the repository and commit that they came from."""
    if Path(source).is_dir():
        return Path(source), ""
    try:
        folder = Path(snapshot_download(source, revision=revision, allow_patterns=files))
    except (OSError, ValueError) as error:
        raise InputError(
            "no_weights", f"{source} is no folder, and Hugging Face did not supply it: {error}"
        ) from error
    return folder, f"{source}@{folder.name}/"


def _copy(name: str, source: Path, folder: Path) -> None:
    for file in filter(Path.exists, model_files(name, source)):
        shutil.copyfile(file, folder / file.name)


def _check(name: str, folder: Path) -> None:
    """That the model runs, and answers in the form that its task has."""
    try:
        model = Model(name, folder, "cpu", 1)
        outputs = [output[0] for output in model(probes(model.manifest.input_size)[0])]
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise SetupError("bad_weights", f"The model {name} does not run: {error}") from error
    manifest, first = model.manifest, outputs[0]
    if TASKS[name] == "detector":
        fits = [output.shape[1:] for output in outputs] == [(4,), (), (5, 2), ()]
    elif TASKS[name] == "expression":
        fits = first.shape == (len(EXPRESSIONS),) and abs(first.sum() - 1) < 1e-3
    else:
        fits = first.ndim == 1 and abs(np.linalg.norm(first) - 1) < 1e-3
    framed = TASKS[name] == "detector" or (manifest.template and manifest.input_size)
    if not (fits and framed and manifest.task == TASKS[name]):
        raise SetupError("bad_weights", f"The model {name} is not in the form that export writes.")


def _uncalibrated() -> InputError:
    return InputError(
        "not_calibrated", "The embedder has no thresholds. Give --people, a folder for each person."
    )

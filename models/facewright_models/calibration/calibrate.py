"""Measuring an embedder's thresholds, and writing them into its manifest."""

from collections.abc import Sequence
from pathlib import Path

import cv2

from facewright.errors import SetupError
from facewright.options import VERIFY_RATE
from facewright.runtime.calibration import CLEAR, Calibration
from facewright.runtime.manifest import SPECIALISTS, locate_own
from facewright.runtime.model import Model
from facewright_models.calibration.blends import choose_blend
from facewright_models.calibration.children import fit_child_probe
from facewright_models.calibration.curves import fit_curves
from facewright_models.calibration.sample import Labelled, take_sample
from facewright_models.data.faces import FaceSet


def calibrate(
    weights: Path,
    name: str,
    photos: Sequence[Labelled],
    faces: FaceSet | None = None,
    least_accepted: float = 0,
) -> str:
    """Returns what was measured, as text. The ages in `faces` teach it to recognise children.

    With the standard embedder it also settles which of the folder's specialists `auto` blends in.
    """
    cv2.setNumThreads(1)  # photos run side by side instead
    manifest = locate_own(name, weights)
    detector, embedder = (Model(model, weights, "cpu", 1) for model in ("detector", name))
    probe = embedder.child_probe = fit_child_probe(embedder, faces) if faces else None
    beside = [other for other in SPECIALISTS if (weights / f"{other}.onnx").exists()]
    specialists = [
        Model(other, weights, "cpu", 1)
        for other in (beside if name == "standard" else ())
        if locate_own(other, weights).space == manifest.space
    ]
    sample = blended = take_sample(detector, embedder, photos, specialists)
    choices = [choose_blend(sample, specialist.manifest) for specialist in specialists]
    blends = [blend for blend, _ in choices if blend]
    for blend in blends:
        blended = blended.blended(blend.specialist, blend.share)
    calibration = manifest.calibration = Calibration(
        people=len(set(sample.person)),
        curves=fit_curves(sample, blended) if blends else fit_curves(sample),
        child_probe=None if probe is None else probe.tolist(),
        blends=blends,
    )
    accepted = blended.accepted(calibration, VERIFY_RATE)
    if (clear := accepted.get(f"same person, {CLEAR} and {CLEAR}", 0)) < least_accepted:
        raise SetupError(
            "bad_weights",
            f"The embedder accepts {clear:.0f}% of clear pairs of one person. Check its colour "
            "order and scale, and that each folder holds several photos of one person.",
        )
    manifest.write(weights)
    lines = [f"{calibration.people:,} people; at {VERIFY_RATE:g} false accepts a pair:"]
    for pairing, curve in calibration.curves.items():
        threshold = curve.threshold(VERIFY_RATE).similarity
        lines.append(f"{pairing:32} threshold {threshold:.3f}, from {curve.pairs:,} pairs")
    lines += [f"{pairs:32} {share:.2f}% accepted" for pairs, share in accepted.items()]
    return "\n".join(lines + [account for _, account in choices])

"""Curves and blends, on made-up embeddings whose errors are known."""

import numpy as np
import pytest

from facewright.runtime.manifest import Manifest
from facewright_models.calibration.blends import choose_blend
from facewright_models.calibration.curves import fit_curve, fit_curves
from facewright_models.calibration.sample import Sample

MASKED = Manifest(name="masked", task="embedder", sha256="abc", licence="")


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_a_threshold_also_holds_among_a_few_who_look_alike():
    rows, source = np.arange(3000), np.repeat([0, 1], [2500, 500])
    embeddings = unit(np.random.default_rng(0).normal(size=(3000, 128)) + 0.35 * source[:, None])
    sample = Sample(embeddings, [()] * 3000, rows, rows, rows, source, {})
    threshold = fit_curves(sample)["clear+clear"].threshold(1e-3).similarity
    alike = sample.strangers("clear", "clear", source=1)
    assert (alike > np.quantile(sample.strangers("clear", "clear"), 0.999)).mean() > 5e-3
    assert 0.8e-3 < (alike > threshold).mean() < 1.1e-3


def masked_sample(specialist_noise):
    random = np.random.default_rng(0)
    people, person = random.normal(size=(800, 64)), np.tile(np.arange(800), 2)
    masked = unit(people + 2 * random.normal(size=people.shape))
    opinion = unit(people + specialist_noise * random.normal(size=people.shape))
    return Sample(
        np.vstack([unit(people), masked]),
        [()] * 800 + [("masked",)] * 800,
        np.arange(1600),
        person,
        person,
        np.zeros(1600, int),
        {"masked": np.vstack([0 * opinion, opinion])},
    )


def test_an_equal_specialist_gets_half_and_a_useless_one_nothing():
    blend, _ = choose_blend(masked_sample(2), MASKED)
    assert (blend.condition, blend.sha256, blend.share) == ("masked", "abc", 0.5)
    blend, account = choose_blend(masked_sample(100), MASKED)
    assert blend is None and "leaves it out" in account


def test_a_small_source_raises_a_curve_only_as_far_as_it_measures():
    random = np.random.default_rng(0)
    everybody, few = random.normal(0, 0.08, 10**7), random.normal(0.03, 0.09, 20_000)
    plain, raised = fit_curve(everybody), fit_curve(everybody, [few])
    assert (few > raised.threshold(1e-2).similarity).mean() == pytest.approx(1e-2, rel=0.1)
    assert raised.threshold(1e-3) > plain.threshold(1e-3)
    assert raised.threshold(1e-5) == plain.threshold(1e-5)

"""The masked and cross-age embedders, and what `auto` makes of them."""

import shutil

import numpy as np
import pytest

from facewright.engine import Facewright
from facewright.options import DetectOptions, EnrollOptions, IdentifyOptions
from facewright.runtime.calibration import Blend
from facewright.runtime.manifest import BUNDLED, SPECIALISTS, locate_own, model_files
from facewright.runtime.timing import timed_stages
from facewright.settings import Settings
from portraits import encode, masked, photo


def engine_that_blends(folder, sha256):
    for file in model_files("standard", BUNDLED):
        shutil.copy(file, folder)
    manifest = locate_own("standard", folder)
    blend = Blend(condition="masked", specialist="masked", sha256=sha256, share=0.25)
    manifest.calibration.blends = [blend]
    manifest.write(folder)
    return Facewright(Settings(data_dir=folder / "data", weights=folder, device="cpu"))


def embed(engine, data, embedder):
    """The main face's embedding, and the embedders that ran."""
    with timed_stages() as stages:
        face = engine.embed(data, DetectOptions(embedder=embedder)).faces[0]
    return np.array(face.embedding), set(stages) - {"decode", "detector"}


@pytest.mark.parametrize("name", SPECIALISTS)
def test_a_specialist_runs_alone_and_finds_whom_the_standard_one_enrolled(engine, gallery, name):
    assert embed(engine, photo("hopper"), name)[1] == {name}
    engine.enroll("Barack", photo("obama-1"), EnrollOptions(gallery=gallery, embedder="standard"))
    options = IdentifyOptions(gallery=gallery, embedder=name)
    known, stranger = (engine.identify(photo(n), options).faces[0] for n in ("obama-2", "biden"))
    assert (known.match.person, stranger.match) == ("Barack", None)


def test_auto_mixes_in_a_specialist_for_its_own_faces_alone(tmp_path):
    with engine_that_blends(tmp_path, locate_own("masked", BUNDLED).sha256) as engine:
        assert embed(engine, photo("hopper"), "auto")[1] == {"standard"}
        covered = encode(masked(engine, "hopper"))
        auto, standard, specialist = (
            embed(engine, covered, name)[0] for name in ("auto", "standard", "masked")
        )
        mixed = 3 * standard + specialist
        np.testing.assert_allclose(auto, mixed / np.linalg.norm(mixed), atol=1e-5)
        engine.enroll("Grace", covered)
        assert engine.identify(covered).faces[0].match.similarity > 0.9999
        assert engine.verify(covered, person="Grace").similarity > 0.9999


def test_other_weights_than_were_measured_are_not_mixed_in_and_load_on_first_use(tmp_path):
    with engine_that_blends(tmp_path, "another") as engine:
        assert embed(engine, encode(masked(engine, "hopper")), "auto")[1] == {"standard"}
        assert "masked" not in engine._models._embedders
        embed(engine, photo("hopper"), "masked")
        assert "masked" in engine._models._embedders

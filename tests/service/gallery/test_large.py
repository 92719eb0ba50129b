"""Imports, and galleries past the size that is searched exactly."""

import numpy as np
import pytest

import vectors
from facewright.cli.main import main
from facewright.errors import ConflictError
from facewright.gallery import index, npz, postgres


def unit(count, dimensions=128, seed=0):
    return vectors.unit(count, dimensions, seed)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(index, "EXACT_UP_TO", 500)
    monkeypatch.setattr(postgres, "EXACT_UP_TO", 500)
    monkeypatch.setattr(npz, "PIECE", 300)


@pytest.fixture
def load(tmp_path, store):
    def load(embedding, **arrays):
        arrays = {"person": np.arange(len(embedding)), "space": "s"} | arrays
        np.savez(tmp_path / "in.npz", embedding=embedding, **arrays)
        return main(
            ["gallery", "import", "default", f"{tmp_path}/in.npz", *vectors.flags_of(store)]
        )

    return load


def best(galleries, probes):
    return [near[0] for near in galleries.search("default", "s", probes, 1)[0]]


@pytest.mark.parametrize("dimensions", [128, 65])
def test_a_gallery_that_outgrows_exact_search_gives_the_same_answers(dimensions, galleries, load):
    stored, probes = unit(2000, dimensions), unit(50, dimensions, seed=1)
    for start, end in [(0, 400), (400, 2000)]:
        assert load(np.asfortranarray(3 * stored[start:end]), person=np.arange(start, end)) == 0
        exact, found = probes @ stored[:end].T, best(galleries, probes)
        assert [int(face.person) for face in found] == exact.argmax(1).tolist()
        assert [face.similarity for face in found] == pytest.approx(exact.max(1), abs=1e-3)


def test_erased_faces_take_no_place_in_a_shortlist(galleries, load):
    stored, names = unit(1000), np.array(["gone"] * 400 + ["near"] + ["rest"] * 599)
    stored[:400], stored[400] = stored[0], stored[0] + stored[400]
    assert load(stored, person=names) == 0
    assert best(galleries, stored[:1])[0].person == "gone"
    galleries.delete_person("default", "gone")
    assert best(galleries, stored[:1])[0].person == "near"


def test_an_import_joins_names_in_any_form_to_their_persons(galleries, load):
    assert load(unit(2), person=["Zoe\u0308", " Zo\xeb"]) == 0
    assert load(unit(1).astype("f8"), person=["Zo\xeb".encode()], space=[b"s"]) == 0
    (person,) = galleries.list_persons("default").persons
    assert (person.person, [face.model for face in person.faces]) == ("Zo\xeb", ["imported"] * 3)


@pytest.mark.parametrize(
    ("embedding", "arrays", "words"),
    [
        (np.vstack([unit(700), np.full(128, np.nan)]), {}, "embedding 700 is zero or not finite"),
        (unit(2), {"person": ["a"]}, "wrong shape"),
        (unit(2), {"person": np.array(["a", "b"], object)}, "dtype object"),
        (unit(2), {"person": ["a", ".."]}, "cannot be"),
        (unit(2), {"space": "other"}, "space s"),
        (unit(2, 64), {}, "128 numbers, not 64"),
    ],
)
def test_a_bad_import_is_explained_and_adds_nothing(
    embedding, arrays, words, galleries, load, capsys
):
    assert load(unit(1)) == 0
    assert load(embedding, **arrays) == 1
    assert words in capsys.readouterr().err
    assert galleries.get_gallery("default").face_count == 1
    assert len(galleries.list_persons("default").persons) == 1


def test_embeddings_of_another_length_are_never_compared(galleries, load):
    assert load(unit(1, 64)) == 0
    with pytest.raises(ConflictError, match="64 numbers, not 128"):
        best(galleries, unit(1))

"""Export, import, and a change of model."""

import stat

import pytest

from facewright.cli.main import main
from facewright.errors import ConflictError
from facewright.gallery import reembedding
from facewright.gallery.reembedding import reembed
from facewright.options import GalleryEdit
from vectors import enroll, flags_of, nearest, unit


@pytest.fixture
def command(store):
    return lambda *words: main(["gallery", *map(str, words), *flags_of(store)])


@pytest.fixture
def exported(galleries, command, tmp_path):
    first, *others = unit(4)
    extras = {"source": "a.jpg", "digest": "d", "conditions": ["masked"], "crop": b"\xff\0\xfe"}
    enroll(galleries, "Zoë/王", [first], metadata={"desk": [1, None]}, **extras)
    enroll(galleries, "no crops", others, crop=None)
    galleries.add_person("default", "no faces")
    galleries.edit_gallery("default", GalleryEdit(false_accept_rate=1e-5))
    assert command("export", "default", tmp_path / "out") == 0
    return tmp_path / "out"


def test_an_export_comes_back_whole(galleries, command, exported, tmp_path):
    assert command("import", "copy", exported) == command("export", "copy", tmp_path / "again") == 0
    assert (tmp_path / "again").read_bytes() == exported.read_bytes()
    original, copy = (galleries.list_persons(name).persons for name in ("default", "copy"))
    ids = {"id": True, "faces": {"__all__": {"id"}}}
    assert [p.model_dump(exclude=ids) for p in copy] == [
        p.model_dump(exclude=ids) for p in original
    ]
    assert galleries.get_crop("copy", copy[0].faces[0].id) == b"\xff\0\xfe"
    assert galleries.get_gallery("copy").false_accept_rate == 1e-5
    assert nearest(galleries, unit(4)[0], "copy", 1) == ["Zoë/王"]
    assert stat.S_IMODE(exported.stat().st_mode) == 0o600
    assert command("export", "copy", exported) == 1


@pytest.mark.parametrize("cut", [slice(0), slice(-1), slice(1, None)])
def test_an_export_that_is_not_whole_adds_nothing(galleries, command, exported, cut, capsys):
    exported.write_bytes(b"".join(exported.read_bytes().splitlines(True)[cut]))
    assert command("import", "copy", exported) == 1
    assert "cannot be read" in capsys.readouterr().err
    assert [gallery.name for gallery in galleries.list_galleries().galleries] == ["default"]


def test_a_change_of_model_resumes_and_then_switches_at_once(galleries, monkeypatch):
    monkeypatch.setattr(reembedding, "PAGE", 2)
    old, new, embedded = unit(7), unit(7, 48), []
    for number in range(6):
        enroll(galleries, str(number), [old[number]], crop=bytes([number]))

    def embed(crop, conditions):
        embedded.append(crop[0])
        return new[crop[0]], ["child"]

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reembed(galleries.database, "default", "t", "new", embed, interrupt)
    assert nearest(galleries, old[0], top_k=1) == ["0"]
    galleries.delete_person("default", "1")
    enroll(galleries, "6", [old[6]], crop=bytes([6]))
    assert reembed(galleries.database, "default", "t", "new", embed, int) == 6
    assert sorted(embedded) == list(range(7))
    assert [nearest(galleries, new[n], top_k=1, space="t") for n in (0, 6)] == [["0"], ["6"]]
    assert galleries.get_person("default", "0").faces[0].conditions == ["child"]
    with pytest.raises(ConflictError):
        nearest(galleries, old[0])


def test_new_weights_of_one_space_replace_what_an_index_holds(galleries):
    old, new = unit(2), unit(2)[::-1]
    for number in range(2):
        enroll(galleries, str(number), [old[number]], crop=bytes([number]))
    assert nearest(galleries, old[0]) == ["0", "1"]
    reembed(galleries.database, "default", "s", "new", lambda crop, _: (new[crop[0]], []), int)
    assert nearest(galleries, old[0]) == ["1", "0"]


def test_faces_with_no_crop_cannot_change_space(galleries):
    enroll(galleries, "a", unit(1), crop=None)
    with pytest.raises(ConflictError, match="no crop"):
        reembed(galleries.database, "default", "t", "new", None, int)

"""The data folder: real erasure, privacy, damage, a full disk, and an older schema."""

import io
import random
import re
import resource
import signal
import stat
import subprocess
from contextlib import closing

import apsw
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from facewright.errors import NotFoundError, SetupError
from facewright.gallery import archive, sqlite
from facewright.gallery.edits import NewFace
from facewright.gallery.galleries import Galleries
from facewright.gallery.importing import Piece, import_pieces
from facewright.gallery.sqlite import FILE
from facewright.gallery.vectors import pack
from facewright.options import PersonEdit
from vectors import enroll, nearest, unit


@pytest.fixture
def store(tmp_path):
    return tmp_path / "data", None


def stored_bytes(folder):
    """Read by another process: closing a file here would end SQLite's locks on it."""
    return subprocess.check_output(["cat", *folder.iterdir()])


def test_thousands_of_erased_persons_leave_no_byte_also_during_an_export(
    store, monkeypatch, request
):
    monkeypatch.setattr(sqlite, "_PRAGMAS", (*sqlite._PRAGMAS, "synchronous=OFF"))
    galleries = request.getfixturevalue("galleries")
    draw = random.Random(0)
    tags = [b"%08x" % draw.getrandbits(32) for _ in range(3000)]
    names = {tag: f"N{tag.decode()}Z" + "n" * draw.randrange(30) for tag in tags}

    def filled(letter, tag, most):
        return (letter + tag + b"Z") * draw.randrange(1, most)

    new = [
        NewFace(names[t], filled(b"E", t, 2) * 8, "m", filled(b"C", t, 600), (), f"S{t.decode()}Z")
        for t in tags
    ]
    notes = {names[tag]: {"note": filled(b"M", tag, 30).decode()} for tag in tags}
    import_pieces(galleries.database, "default", [Piece("s", new, notes)])
    doomed, erased = draw.sample(tags, 2000), set()

    def found():
        marks = re.findall(rb"[NECSM]([0-9a-f]{8})Z", stored_bytes(store[0]), re.IGNORECASE)
        return set(marks)

    class Export(io.BytesIO):
        def write(self, line):
            if doomed:
                grown = PersonEdit(metadata={"note": filled(b"M", doomed[0], 90).decode()})
                if len(doomed) % 3 == 0:
                    galleries.edit_person("default", names[doomed[0]], grown)
                    doomed.insert(draw.randrange(len(doomed)), doomed.pop(0))
                galleries.delete_person("default", names[doomed[-1]])
                erased.add(doomed.pop())
                assert len(erased) % 500 or not found() & erased
            return len(line)

    monkeypatch.setattr(archive, "PAGE", 3000)
    assert archive.write_archive(galleries.database, "default", Export()) == 2999
    assert (len(erased), found()) == (2000, set(tags) - erased)


def test_an_erasure_that_a_reader_holds_up_is_not_acknowledged(galleries, store, monkeypatch):
    monkeypatch.setattr(sqlite, "PATIENCE", 0)
    enroll(galleries, "erased-name", unit(1))
    with closing(Galleries(*store)) as other, other.database.reading() as db:
        db.exec_driver_sql("SELECT * FROM persons").all()
        with pytest.raises(SetupError, match="send this again"):
            galleries.delete_person("default", "erased-name")
    with pytest.raises(NotFoundError):
        galleries.delete_person("default", "erased-name")
    assert b"erased-name" not in stored_bytes(store[0])


def test_a_full_disk_refuses_a_write_and_loses_nothing(galleries):
    kept, limits = [], resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(SetupError, match="database failed"):
            for number in range(100):
                kept += enroll(galleries, str(number), unit(1), crop=bytes(30_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    kept += enroll(galleries, "later", unit(1))
    assert [row.faces[0].id for row in galleries.list_persons("default").persons] == kept
    assert len(kept) > 2 and galleries.database.damage() is None


@pytest.mark.parametrize("exists", [False, True])
def test_the_data_folder_is_private(tmp_path, exists):
    if exists:
        (tmp_path / "new").mkdir(0o755)
        (tmp_path / "new" / FILE).touch(0o644)
    with closing(Galleries(tmp_path / "new")) as galleries:
        enroll(galleries, "a", unit(1))
        paths = [tmp_path / "new", *(tmp_path / "new").iterdir()]
        assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


def test_a_damaged_database_is_refused_untouched(tmp_path):
    (tmp_path / FILE).write_bytes(b"not a database" * 100)
    with pytest.raises(SetupError, match="not a database"):
        Galleries(tmp_path)
    assert (tmp_path / FILE).read_bytes() == b"not a database" * 100


def test_a_folder_of_the_first_schema_opens_whole(tmp_path):
    config, engine = Config(), sa.create_engine(f"sqlite:///{tmp_path / FILE}")
    config.set_main_option("script_location", "facewright.gallery:migrations")
    with engine.begin() as config.attributes["connection"]:
        command.upgrade(config, "0001")
    engine.dispose()
    with closing(apsw.Connection(str(tmp_path / FILE))) as old:
        old.execute(
            """UPDATE galleries SET space = 's', revision = 1, face_count = 1;
            INSERT INTO persons VALUES (1, 1, 'Zoë', '{"desk": 4}');
            INSERT INTO faces VALUES (7, 1, 1, ?, 'm', '["masked"]', '2027-01-05 10:00:00.000000');
            INSERT INTO crops VALUES (7, x'abcd')""",
            [pack(unit(1))],
        )
    with closing(Galleries(tmp_path)) as galleries:
        (person,) = galleries.list_persons("default", search="zoe").persons
        assert (person.metadata, person.faces[0].conditions) == ({"desk": 4}, ["masked"])
        assert galleries.get_crop("default", 7) == b"\xab\xcd"
        assert nearest(galleries, unit(1)[0]) == ["Zoë"]

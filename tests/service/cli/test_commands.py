"""The commands that need no server."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image, ImageOps

from facewright.bulk import survey
from facewright.cli.main import main
from facewright.gallery.sqlite import FILE
from portraits import EXAMPLES, NAMES, blank, picture, side_by_side


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder of photos, and gives its exit code and its output."""
    for name in NAMES:
        shutil.copy(EXAMPLES / f"{name}.jpg", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FACEWRIGHT_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("FACEWRIGHT_DEVICE", "cpu")
    return lambda *words: (main(words), "".join(capsys.readouterr()))


def persons(run):
    rows = map(json.loads, run("gallery", "list", "default", "--json")[1].splitlines())
    return {row["person"]: (len(row["faces"]), row["metadata"]) for row in rows}


def test_enrol_identify_and_verify(run, tmp_path):
    assert run("enroll", "Barack", "obama-1.jpg") == (
        0,
        "1 enrolled, 0 already stored, 0 rejected.\n",
    )
    code, table = run("identify", "obama-2.jpg", "biden.jpg", "missing.jpg", "--draw=marked")
    assert code == 4 and "missing.jpg: The file cannot be read" in table
    assert [line.split()[4] for line in table.splitlines()[2:4]] == ["Barack", "unknown"]
    assert Image.open("marked/biden.jpg.faces.jpg").size == picture("biden").size
    answer = json.loads(run("expression", "obama-1.jpg", "--json")[1])
    assert (answer["photo"], answer["faces"][0]["expression"]) == ("obama-1.jpg", "happy")
    assert run("verify", "obama-1.jpg", "obama-2.jpg", "--draw=pair.png")[0] == 0
    assert run("verify", "biden.jpg", "--person=Barack")[0] == 3
    assert run("detect", "biden.jpg", "--draw=biden.jpg")[0] == 1
    assert (tmp_path / "biden.jpg").read_bytes() == (EXAMPLES / "biden.jpg").read_bytes()


def test_a_folder_is_enrolled_resumed_and_reported(run, tmp_path):
    for place, name in {"Zoe\u0308/a.JPG": "obama-1", "Zo\xeb/2020/b.png": "obama-2"}.items():
        (tmp_path / "staff" / place).parent.mkdir(parents=True)
        shutil.copy(f"{name}.jpg", tmp_path / "staff" / place)
    (tmp_path / "staff/=cmd()").mkdir()
    for place in ("=cmd()/wall.jpg", "=cmd()/Thumbs.db", "loose.jpg"):
        (tmp_path / "staff" / place).write_bytes(blank())
    assert run("enroll", "--folder=staff", "--report=out.csv")[0] == 4
    _, *rejected = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [(row[0], row[2]) for row in rejected] == [("'=cmd()", "no_face"), ("", "no_name")]
    assert "0 enrolled, 2 already stored" in run("enroll", "--folder=staff")[1]
    assert persons(run) == {"Zo\xeb": (2, {})}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('person,photo,Team\n"Zoë, Jr",hopper.jpg,Navy\n', "utf-8"),
        (
            "sep=;\r\nStaff list;;\r\n;;\r\nName;File Name;Team\r\nZoë, Jr;.\\HOPPER.JPG;Navy",
            "utf-8-sig",
        ),
        ("Team\t Image \tPERSON\t\rNavy\t hopper.jpg\tZoë,\xa0Jr\t\r\t\t\r", "utf-16"),
    ],
)
def test_a_table_as_spreadsheets_save_it(run, tmp_path, text, encoding):
    (tmp_path / "in.csv").write_bytes(text.encode(encoding))
    assert run("enroll", "--csv=in.csv")[0] == 0
    assert persons(run) == {"Zoë, Jr": (1, {"Team": "Navy"})}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"person,photo\nZo\xeb,hopper.jpg", "--encoding windows-1252"),
        (b"who,photo\na,hopper.jpg", "needs a column named person"),
        (b"person,photo\nHopper, Grace,hopper.jpg", "Row 2"),
    ],
)
def test_an_ambiguous_table_is_explained(run, tmp_path, data, words):
    (tmp_path / "in.csv").write_bytes(data)
    code, message = run("enroll", "--csv=in.csv")
    assert code == 1 and words in message


def test_an_archive_is_grouped_corrected_and_enrolled(run, tmp_path, monkeypatch):
    side_by_side(ImageOps.mirror(picture("hopper")), picture("obama-2")).save("both.jpg")
    (tmp_path / "broken.jpg").write_bytes(b"text")
    first = json.loads(run("cluster", ".", "--json")[1])
    assert [first[name] for name in ("people", "grouped", "alone", "unreadable")] == [2, 5, 2, 1]
    table = tmp_path / "clusters/run-1/people.csv"
    table.write_text(table.read_text().replace("person-1", "Barack").replace("person-2", "Grace"))
    (tmp_path / "broken.jpg").unlink()
    monkeypatch.setattr(survey, "_look", lambda *_: pytest.fail("read twice"))
    assert run("cluster", ".")[1].startswith("2 people in 5 faces")
    assert Image.open("clusters/run-2/sheets/person-1-1.jpg").width == 3 * survey.THUMBNAIL
    assert run("enroll", f"--csv={table}")[0] == 0
    assert persons(run) == {"Barack": (3, {}), "Grace": (2, {})}


def test_duplicates_reembedding_and_erasing(run):
    for person, name in (("a", "obama-1"), ("b", "obama-2"), ("c", "hopper")):
        run("enroll", person, f"{name}.jpg", "--embedder=masked")
    assert "Embedded 3 faces again" in run("gallery", "reembed", "default")[1]
    assert json.loads(run("gallery", "duplicates", "default", "--json")[1])["persons"] == ["a", "b"]
    assert json.loads(run("verify", "hopper.jpg", "--person=c", "--json")[1])["similarity"] > 0.98
    assert run("gallery", "delete", "default", "--person=a")[0] == 0
    assert list(persons(run)) == ["b", "c"]


def test_the_doctor_finds_a_damaged_database_and_a_missing_gpu(run, tmp_path):
    run("enroll", "Grace", "hopper.jpg")
    code, report = run("doctor")
    assert code == 0 and "default: 1 faces" in report
    with (tmp_path / "data" / FILE).open("r+b") as file:
        file.seek(4 * 4096)
        file.write(b"damage" * 2000)
    code, report = run("doctor", "--device=cuda")
    assert code == 1 and "Restore it from a backup" in report and "make cuda" in report


@pytest.mark.parametrize("command", ["serve", "identify", "enroll", "gallery", "cluster", "doctor"])
def test_help_loads_no_heavy_library(command):
    words = [sys.executable, "-X", "importtime", "-m", "facewright", command, "--help"]
    imported = subprocess.run(words, capture_output=True, text=True, check=True).stderr.split()
    assert {"numpy", "onnxruntime", "sqlalchemy", "fastapi"}.isdisjoint(imported)

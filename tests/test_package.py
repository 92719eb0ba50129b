import os
import re
import shutil
import subprocess
import sys
import zipfile

from portraits import EXAMPLES, ROOT

# Run with only the wheel's copy importable, and with the train extra's packages blocked.
PROGRAM = """
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "scipy", "timm"]))
import facewright.engine, facewright.api.server
from facewright.cli.main import main
assert facewright.__file__.startswith(sys.argv[1])
with facewright.engine.Facewright() as engine:
    engine.enroll("Barack", sys.argv[2] + "/obama-1.jpg")
    print(engine.identify(sys.argv[2] + "/obama-2.jpg").faces[0].match.person)
main(["train"])
"""


def test_the_wheel_works_outside_the_checkout_without_torch(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert (site / "facewright_models/configs/embedder.toml").is_file()
    assert (site / "facewright_exporters/export.py").is_file()
    assert (site / "facewright/console/index.html").is_file()
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM, site, EXAMPLES],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site), "FACEWRIGHT_DATA_DIR": str(tmp_path / "data")},
        capture_output=True,
        text=True,
    )
    assert result.stdout == "Barack\n", result.stderr
    assert "pip install '.[train]'" in result.stderr


def test_the_readme_s_first_match(http):
    commands = re.findall(r"^curl .*", (ROOT / "README.md").read_text(), re.MULTILINE)
    address = str(http.base_url).rstrip("/")
    try:
        enrolled, known, stranger = (
            subprocess.check_output(line.replace("localhost:8000", address), shell=True, cwd=ROOT)
            for line in commands
        )
    finally:
        http.delete("/galleries/default")
    assert b'"rejected":[]' in enrolled
    assert b'"match":{"person":"Barack Obama"' in known and b'"expression"' in known
    assert b'"match":null' in stranger


def test_the_readme_s_commands_for_the_terminal(tmp_path):
    commands = re.findall(r"^\.venv/bin/(facewright .*)", (ROOT / "README.md").read_text(), re.M)
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    variables = os.environ | {"FACEWRIGHT_DATA_DIR": str(tmp_path / "data")}
    script = " && ".join(f"{sys.executable} -m {command}" for command in commands)
    printed = subprocess.check_output(script, shell=True, cwd=tmp_path, env=variables, text=True)
    assert re.search(r"obama-2.jpg .* Barack Obama", printed) and "unknown" in printed
    assert len(list((tmp_path / "marked").iterdir())) == 5

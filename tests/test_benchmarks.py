import subprocess
import sys

import pytest

from benchmarks import reliability
from portraits import EXAMPLES, ROOT


def test_the_benchmark_reaches_every_target_and_leaves_no_gallery(http):
    before, url = http.get("/galleries").json(), str(http.base_url)
    command = [sys.executable, "-m", "benchmarks", url, url, "--python", "--seconds=0.3"]
    command += [f"--portraits={EXAMPLES}", f"--scenes={EXAMPLES}", "--only=/identify, portrait"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    rows = [line.strip("| ").split(" | ") for line in printed.splitlines() if "/identify" in line]
    assert [(row[1], row[-1]) for row in rows] == [
        ("other", "5"),
        ("Facewright", "5"),
        ("Python", "5"),
    ]
    assert http.get("/galleries").json() == before


@pytest.mark.parametrize(("trial", "amount"), [(reliability.kills, 2), (reliability.damaged, 300)])
def test_a_little_ill_treatment_does_no_harm(trial, amount):
    assert trial(amount)

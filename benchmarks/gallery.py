"""Import a large gallery, then measure the restart, memory and recall against exact search."""

import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from facewright.gallery.galleries import Galleries
from facewright.runtime.manifest import locate
from facewright.vision.detections import Floats
from facewright_models.evaluation.service import running_service

DIMENSIONS, FACES_EACH, PROBES = 512, 4, 1000
# Like real embeddings, they vary far more in some directions than in others.
SPREAD = (1 / np.sqrt(np.arange(DIMENSIONS) + 25)).astype(np.float32)
NOISE = 0.9  # puts two faces of one person at a similarity of about 0.55
BLOCK = 20_000


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.gallery", description=__doc__)
    parser.add_argument("faces", type=int, nargs="*", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--keep", type=Path, help="leave the last gallery and its .npz here")
    parser.add_argument("--database-url", help="an empty PostgreSQL database, for one size")
    arguments = parser.parse_args()
    print(
        "| Faces | Import, s | Start, s | MB | Search, ms | Known, % | Strangers, % | Erase, ms |"
    )
    print("|---" * 8 + "|")
    for count in arguments.faces:
        with tempfile.TemporaryDirectory() as scratch:
            last = count == arguments.faces[-1]
            figures = measure(
                count, (last and arguments.keep) or Path(scratch), arguments.database_url
            )
        print(f"| {count:,} |", " | ".join(f"{figure:.1f}" for figure in figures), "|", flush=True)


def measure(count: int, folder: Path, url: str | None) -> list[float]:
    space, file = locate("standard", None)[0].space or "", folder / "faces.npz"
    embeddings, probes = _face_like(count)
    folder.mkdir(exist_ok=True)
    persons = np.arange(count) // FACES_EACH
    np.savez(file, person=persons.astype(str), embedding=embeddings, space=space)
    start = time.perf_counter()
    store = f"--database-url={url}" if url else f"--data-dir={folder}"
    command = ["gallery", "import", "default", str(file), store]
    subprocess.run([sys.executable, "-m", "facewright", *command], check=True, capture_output=True)
    imported = time.perf_counter()
    with running_service("--device=cpu", store, data_dir=folder) as service:
        ready, memory = time.perf_counter(), psutil.Process(service.process.pid).memory_info().rss
    with closing(Galleries(folder, url)) as galleries:
        galleries.search("default", space, probes[:1], 1)
        before = time.perf_counter()
        found = [galleries.search("default", space, probe[None], 5)[0][0][0] for probe in probes]
        each = (time.perf_counter() - before) / len(probes)
        before = time.perf_counter()
        galleries.delete_person("default", found[0].person)
        erasing = time.perf_counter() - before
    blocks = (embeddings[at : at + BLOCK].astype(np.float32) for at in range(0, count, BLOCK))
    best = np.max([(probes @ block.T).max(1) for block in blocks], 0)
    right = np.isclose([face.similarity for face in found], best, atol=2e-4).reshape(2, -1)
    times = imported - start, ready - imported
    return [*times, memory / 1e6, 1000 * each, *100 * right.mean(1), 1000 * erasing]


def _face_like(count: int) -> tuple[Floats, Floats]:
    """A gallery's embeddings, and probes: first of people in it, then as many of strangers."""
    random = np.random.default_rng(0)
    turn = np.linalg.qr(random.standard_normal((DIMENSIONS,) * 2, np.float32))[0]

    def faces_of(people: Floats) -> Floats:
        faces = (people + NOISE * random.standard_normal(people.shape, np.float32)) * SPREAD @ turn
        return faces / np.linalg.norm(faces, axis=1, keepdims=True)

    people = random.standard_normal((count // FACES_EACH + 1 + PROBES, DIMENSIONS), np.float32)
    embeddings = np.empty((count, DIMENSIONS), np.float16)
    for rows in np.array_split(np.arange(count), count // BLOCK + 1):
        embeddings[rows] = faces_of(people[rows // FACES_EACH])
    known = people[random.integers(count, size=PROBES) // FACES_EACH]
    return embeddings, faces_of(np.vstack([known, people[-PROBES:]]))


if __name__ == "__main__":
    main()

"""A real server on a scratch data folder, so that figures cover all that a user's request meets."""

import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from tqdm import tqdm

from facewright.errors import SetupError
from facewright.runtime.cores import usable_cores
from facewright.vision.detections import Detections


class Service:
    def __init__(self, process: subprocess.Popen[str], http: httpx.Client) -> None:
        self.process, self.http = process, http
        self.embedder = "auto"

    def models(self) -> list[dict[str, Any]]:
        return self.http.get("/models").json()["models"]

    def post_each(
        self,
        route: str,
        photos: Sequence[Path],
        persons: Sequence[str] = (),
        read: Callable[[Path], bytes] = Path.read_bytes,
        **options: Any,
    ) -> list[dict[str, Any]]:
        """One request for each photo. A refused photo gives an answer with no faces."""
        options["embedder"] = self.embedder

        def post(index: int) -> dict[str, Any]:
            files = {"image": read(photos[index])}
            form = {"person": persons[index]} if persons else {}
            response = self.http.post(route, params=options, files=files, data=form)
            if response.status_code in (413, 422):
                return {"faces": []}
            if response.is_error:
                raise SetupError(*map(response.json()["error"].get, ("code", "message")))
            answer: dict[str, Any] = response.json()
            return answer

        with ThreadPoolExecutor(usable_cores() + 1) as pool:
            answers = pool.map(post, range(len(photos)))
            return list(tqdm(answers, route, len(photos), unit="photo", mininterval=1, leave=False))


def as_detections(answer: dict[str, Any]) -> Detections:
    faces = answer["faces"]
    boxes = np.array([list(face["box"].values()) for face in faces]).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    scores, landmarks, masked = (
        np.array([face[name] for face in faces], float) for name in ("score", "landmarks", "masked")
    )
    return Detections(boxes, scores, landmarks.reshape(-1, 5, 2), masked)


@contextmanager
def running_service(*flags: str, data_dir: Path | None = None) -> Iterator[Service]:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "facewright", "serve", "--host=127.0.0.1", "--port=0"]
        command += [f"--data-dir={data_dir or scratch}", *flags]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            with httpx.Client(base_url=_address(process), timeout=120, trust_env=False) as http:
                yield Service(process, http)
        finally:
            process.terminate()
            process.wait()


def _address(process: subprocess.Popen[str]) -> str:
    """Read the server's log until it is ready, and pass on the rest as it comes."""
    assert process.stderr
    lines = []
    for line in process.stderr:
        if ready := re.search(r'Ready on \w+ at ([^\s"]+)', line):
            threading.Thread(
                target=sys.stderr.writelines, args=[process.stderr], daemon=True
            ).start()
            return ready[1]
        lines.append(line)
    raise SetupError("no_service", f"The service did not start.\n{''.join(lines)}")

"""Ill-treat a scratch server: kill it in mid-write, send it damaged photos, or overload it."""

import asyncio
import io
import itertools
import random
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import psutil
from PIL import Image

from benchmarks.workloads import as_phone_photo
from facewright.gallery.galleries import Galleries
from facewright_models.evaluation.service import running_service

PHOTOS = [
    path.read_bytes() for path in sorted((Path(__file__).parents[1] / "examples").glob("*.jpg"))
]
CLIENTS = 3


def kills(count: int) -> bool:
    """Clients enrol and erase until the server dies. What it acknowledged must then hold."""
    kept, erased, numbers = set[str](), set[str](), itertools.count()
    small = _saved(PHOTOS[0], "JPEG")

    def write(http: httpx.Client) -> None:
        while True:
            person = str(number := next(numbers))
            try:
                http.post(
                    "/enroll", data={"person": person}, files={"image": small}
                ).raise_for_status()
                if number % 3 == 0:
                    http.delete(f"/galleries/default/persons/{person}").raise_for_status()
            except httpx.TransportError:
                return
            (kept if number % 3 else erased).add(person)

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(CLIENTS) as pool:
        for _ in range(count):
            with running_service("--device=cpu", data_dir=Path(folder)) as service:
                clients = pool.map(write, [service.http] * CLIENTS)
                time.sleep(random.uniform(0.2, 0.5))
                service.process.kill()
                list(clients)
        with closing(Galleries(Path(folder))) as galleries:
            persons = galleries.list_persons("default", next(numbers) + 1).persons
            damage = galleries.database.damage()
    stored = {row.person for row in persons if row.faces}
    print(f"{count} kills: {len(kept - stored)} of {len(kept):,} enrolments lost, ", end="")
    print(f"{len(erased & stored)} of {len(erased):,} erasures undone; damage: {damage}")
    return kept <= stored and not (erased & stored or damage)


def damaged(count: int) -> bool:
    """Photos of every format, cut short or with bytes changed, most often near their headers."""
    formats = "JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "JPEG2000", "PPM"
    files = [_saved(PHOTOS[1], name) for name in formats]

    def send(seed: int) -> int:
        draw = random.Random(seed)
        data = bytearray(draw.choice(files))
        for _ in range(draw.choice([1, 2, 8, 50])):
            data[int(len(data) ** draw.random()) - 1] = draw.choice([0, 255, draw.randrange(256)])
        cut = draw.randrange(len(data)) if draw.random() < 0.3 else len(data)
        return service.http.post("/detect", files={"image": bytes(data[:cut])}).status_code

    with running_service("--device=cpu") as service, ThreadPoolExecutor(CLIENTS) as pool:
        statuses = Counter(pool.map(send, range(count)))
    print(f"{count:,} damaged photos: {dict(statuses)}")
    return max(statuses) < 500


def overload(seconds: int) -> bool:
    """Portraits and 12 MP photos, at four times the rate that the server was seen to manage."""
    mixed = itertools.cycle([*PHOTOS, *PHOTOS, as_phone_photo(PHOTOS[0])])
    statuses, peak = Counter[int | str](), 0

    async def flood(url: httpx.URL, process: psutil.Process) -> float:
        nonlocal peak
        unlimited = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        async with httpx.AsyncClient(
            base_url=url, limits=unlimited, timeout=300, trust_env=False
        ) as http:

            async def send() -> None:
                try:
                    answer = await http.post("/identify", files={"image": next(mixed)})
                    statuses[answer.status_code] += 1
                except httpx.TransportError as error:
                    statuses[type(error).__name__] += 1

            start = time.monotonic()
            await asyncio.gather(*(send() for _ in range(55)))
            rate, start = 4 * 55 / (time.monotonic() - start), time.monotonic()
            async with asyncio.TaskGroup() as senders:
                for number in range(int(rate * seconds)):
                    await asyncio.sleep(start + number / rate - time.monotonic())
                    senders.create_task(send())
                    peak = max(peak, process.memory_info().rss)
                return rate * seconds / (time.monotonic() - start)  # the client may lag

    with running_service("--device=cpu") as service:
        rate = asyncio.run(flood(service.http.base_url, psutil.Process(service.process.pid)))
    print(f"{rate:.0f} requests a second for {seconds} s: {dict(statuses)}; {peak / 1e6:.0f} MB")
    return statuses.keys() <= {200, 503}


def _saved(photo: bytes, format: str) -> bytes:
    image, file = Image.open(io.BytesIO(photo)), io.BytesIO()
    image.thumbnail((160, 160))
    image.save(file, format)
    return file.getvalue()


def main() -> int:
    trials = {trial.__name__: trial for trial in (kills, damaged, overload)}
    parser = ArgumentParser("python -m benchmarks.reliability", description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("amount", type=int, help="kills, photos or seconds")
    arguments = parser.parse_args()
    return 0 if trials[arguments.trial](arguments.amount) else 1


if __name__ == "__main__":
    sys.exit(main())

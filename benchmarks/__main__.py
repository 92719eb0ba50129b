"""Load Facewright and another service in turns, and print speed, latency and memory."""

import argparse
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.load import Tally
from benchmarks.targets import InProcess, Remote, Target
from benchmarks.workloads import Workload, workloads
from facewright.engine import Facewright
from facewright.settings import Settings

TURNS = 3  # so that a change in the machine's speed falls on every service alike


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("url", help="Facewright; a scratch gallery is made and erased there")
    parser.add_argument("other", nargs="?", help="a second service with the same routes")
    parser.add_argument("--portraits", type=Path, required=True, help="a folder: one face a photo")
    parser.add_argument("--scenes", type=Path, required=True, help="a folder: several faces")
    parser.add_argument("--phone", type=Path, help="a folder (default: scenes enlarged to 12 MP)")
    parser.add_argument("--python", action="store_true", help="also call the engine in process")
    parser.add_argument("--only", default="", help="workloads whose name holds this")
    parser.add_argument("--gallery", help="identify in this one, and enrol nobody")
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--photos", type=int, default=60, help="of each kind; a tenth at 12 MP")
    parser.add_argument("--seconds", type=float, default=6, help="for each workload and service")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        urls = {"other": arguments.other, "Facewright": arguments.url}
        targets: list[Target] = [
            stack.enter_context(closing(Remote(name, url, arguments.gallery)))
            for name, url in urls.items()
            if url
        ]
        if arguments.python:
            settings = Settings(data_dir=Path(stack.enter_context(tempfile.TemporaryDirectory())))
            targets.append(InProcess(stack.enter_context(Facewright(settings))))
        at_start = [target.megabytes() for target in targets]
        print("| Workload | Service | A second | Ratio | p50, ms | p99, ms | Faces |")
        print("|---" * 7 + "|")
        photos = arguments.portraits, arguments.scenes, arguments.phone
        for workload in workloads(*photos, arguments.photos):
            if workload.route == "enroll" and arguments.gallery:
                continue
            if arguments.only in str(workload):
                compare(workload, targets, arguments.clients, arguments.seconds)
            elif workload.route == "enroll":
                for target in targets:
                    target.warm(workload)
        print()
        for target, before in zip(targets, at_start, strict=True):
            if before:
                print(f"{target.name}: {before:.0f} MB before, {target.megabytes():.0f} MB after")


def compare(workload: Workload, targets: Sequence[Target], clients: int, seconds: float) -> None:
    """A row for each target that has the route. Ratios are to the first of them."""
    warmed = {target.name: ready for target in targets if (ready := target.warm(workload))}
    tallies = {name: Tally() for name in warmed}
    for _ in range(TURNS):
        for name, (client, _) in warmed.items():
            tallies[name].take_turn(client, clients, seconds / TURNS)
    for name, tally in tallies.items():
        ratio = tally.rate / next(iter(tallies.values())).rate
        waits = (f"{tally.milliseconds(percentile):.1f}" for percentile in (50, 99))
        cells = workload, name, f"{tally.rate:.1f}", f"{ratio:.2f}", *waits, warmed[name][1] or ""
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()

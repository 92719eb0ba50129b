"""Measure an embedder's thresholds on held-out people, and write them into its manifest."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facewright.runtime.manifest import SPECIALISTS
from facewright_models.calibration.calibrate import calibrate
from facewright_models.calibration.sample import Labelled, held_out_photos, photos_of_people
from facewright_models.config import Config, read_config
from facewright_models.data.faces import FaceSet
from facewright_models.data.sources import Source


class Strangers(Config):
    """Photos that the embedder never saw, each taken for a different person."""

    sources: list[Source] = []


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--weights", type=Path, required=True, help="a folder that export wrote")
    people = parser.add_mutually_exclusive_group(required=True)
    people.add_argument("--data", type=Path, help="faces that prepare wrote")
    people.add_argument("--people", type=Path, help="a folder for each person, none trained on")
    parser.add_argument("--embedder", choices=("standard", *SPECIALISTS), default="standard")
    parser.add_argument(
        "--strangers",
        metavar="CONFIG",
        help="more photos, without names: a .toml file or strangers",
    )
    parser.add_argument("--root", type=Path, default=Path(), help="where that config's paths start")


def run(arguments: Namespace) -> None:
    faces = arguments.data and FaceSet.open(arguments.data)
    photos = held_out_photos(faces) if faces else photos_of_people(arguments.people)
    extra = read_config(arguments.strangers) if arguments.strangers else {}
    for source in Strangers.model_validate(extra).sources:
        paths = source.photos(arguments.root)
        photos += [Labelled(path, str(path), str(path), source.name) for path in paths]
    print(calibrate(arguments.weights, arguments.embedder, photos, faces))

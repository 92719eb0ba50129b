"""Add models from a folder or a Hugging Face repository to a folder that serve can use."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facewright_exporters.adding import add_models
from facewright_exporters.foreign import ForeignEmbedder
from facewright_models.config import read_config


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", help="a folder, or a repository such as fal/AuraFace-v1")
    parser.add_argument("--weights", type=Path, required=True, help="a folder for serve --weights")
    parser.add_argument("--people", type=Path, help="a folder for each person, to calibrate on")
    parser.add_argument("--embedder", metavar="TOML", help="describes somebody else's embedder")
    parser.add_argument("--revision", help="the repository's commit, tag or branch")
    parser.add_argument("--sha256", help="refuse an ONNX file with another hash")


def run(arguments: Namespace) -> None:
    described = arguments.embedder and read_config(arguments.embedder)
    for line in add_models(
        arguments.source,
        arguments.weights,
        foreign=ForeignEmbedder.model_validate(described) if described else None,
        people=arguments.people,
        revision=arguments.revision,
        sha256=arguments.sha256,
    ):
        print(line)

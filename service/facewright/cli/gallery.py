"""Work on a gallery, with no server or beside a running one."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from facewright.cli.flags import add_settings, read_settings
from facewright.gallery.galleries import Galleries
from facewright.gallery.importing import read_npz


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    importing = actions.add_parser("import", help="add embeddings: all of them, or none")
    importing.add_argument("name", help="the gallery, which is made if it is new")
    importing.add_argument("file", type=Path, help="an .npz with person, embedding and space")
    add_settings(importing, ["data_dir"])


def run(arguments: Namespace) -> None:
    with closing(Galleries(read_settings(arguments).data_dir)) as galleries:
        count = galleries.import_faces(arguments.name, read_npz(arguments.file))
    print(f"Imported {count:,} faces.")

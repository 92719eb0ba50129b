"""Work on a gallery, with no server or beside a running one."""

import os
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import is_zipfile

from facewright.cli import flags
from facewright.cli.output import print_rows
from facewright.errors import InputError
from facewright.options import DuplicateOptions, Strictness

if TYPE_CHECKING:
    from facewright.gallery.galleries import Galleries


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True)
    parsers = {}
    for action in (_list, _export, _import, _delete, _duplicates, _reembed):
        name = action.__name__.lstrip("_")
        own = parsers[name] = actions.add_parser(
            name, help=action.__doc__, description=action.__doc__
        )
        own.add_argument("name", metavar="NAME", nargs="?" if action is _list else None)
        own.set_defaults(action=action)
        flags.add_settings(own, flags.ENGINE if action in (_duplicates, _reembed) else flags.STORE)
    parsers["list"].add_argument("--search", default="", help="a part of the name")
    parsers["export"].add_argument("file", type=Path, metavar="FILE", help="a new file")
    parsers["import"].add_argument("file", type=Path, metavar="FILE", help="an export or an .npz")
    parsers["delete"].add_argument("--person", help="only this person")
    flags.add_options(parsers["duplicates"], Strictness)
    for name in ("list", "duplicates"):
        flags.add_json(parsers[name])


def run(arguments: Namespace) -> None:
    arguments.action(arguments)


def _open(arguments: Namespace) -> closing[Galleries]:
    from facewright.gallery.galleries import Galleries  # here, so that --help does not wait for it

    return closing(Galleries.of(flags.read_settings(arguments)))


def _list(arguments: Namespace) -> None:
    """list the galleries, or one gallery's persons"""

    def rows() -> Iterator[dict[str, Any]]:
        after: int | None = 0
        while after is not None:
            if arguments.name is None:
                page = galleries.list_galleries(1000, after, arguments.search)
                yield from (gallery.model_dump() for gallery in page.galleries)
                after = page.next
            else:
                persons = galleries.list_persons(arguments.name, 1000, after, arguments.search)
                for person in persons.persons:
                    brief = {} if arguments.json else {"faces": len(person.faces)}
                    yield person.model_dump(mode="json") | brief
                after = persons.next

    with _open(arguments) as galleries:
        print_rows(rows(), arguments.json, "None.")


def _export(arguments: Namespace) -> None:
    """write a whole gallery to a file"""
    from facewright.gallery.archive import write_archive

    path: Path = arguments.file
    if path.exists():
        raise InputError("invalid_option", f"{path} exists. Give a new file's name.")
    with (
        _open(arguments) as galleries,
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".export-") as scratch,
    ):
        (partial := Path(scratch, "partial")).touch(mode=0o600)
        with partial.open("wb") as file:
            count = write_archive(galleries.database, arguments.name, file)
            file.flush()
            os.fsync(file.fileno())
        partial.rename(path)
    print(f"Exported {count:,} faces.")


def _import(arguments: Namespace) -> None:
    """add a file's persons and faces: all of them, or none"""
    from facewright.gallery.archive import read_archive
    from facewright.gallery.importing import import_pieces
    from facewright.gallery.npz import read_npz

    read = read_npz if is_zipfile(arguments.file) else read_archive
    with _open(arguments) as galleries:
        count = import_pieces(galleries.database, arguments.name, read(arguments.file))
        print(f"Imported {count:,} faces.", flush=True)
        galleries.database.tend()


def _delete(arguments: Namespace) -> None:
    """erase a gallery, or one person in it"""
    with _open(arguments) as galleries:
        if arguments.person is None:
            galleries.delete_gallery(arguments.name)
        else:
            galleries.delete_person(arguments.name, arguments.person)
    print("Erased.")


def _duplicates(arguments: Namespace) -> None:
    """find one person under two names"""
    from tqdm import tqdm

    options, best = flags.read_options(DuplicateOptions, arguments), dict[tuple[str, str], float]()
    with flags.open_engine(arguments) as engine:
        total, after = engine.galleries.get_gallery(arguments.name).face_count, 0
        with tqdm(total=total, unit="face", leave=False, disable=None) as bar:
            while True:
                page = engine.duplicates(
                    arguments.name, options.model_copy(update={"after": after})
                )
                for pair in page.duplicates:
                    best[pair.persons] = max(best.get(pair.persons, -1), pair.similarity)
                if page.next is None:
                    break
                after = page.next
                bar.update(options.limit)
    ordered = sorted(best, key=best.__getitem__, reverse=True)
    print_rows(({"persons": p, "similarity": best[p]} for p in ordered), arguments.json, "None.")


def _reembed(arguments: Namespace) -> None:
    """move a gallery to the model in --weights; a second run resumes"""
    from tqdm import tqdm

    with flags.open_engine(arguments) as engine:
        total = engine.galleries.get_gallery(arguments.name).face_count
        with tqdm(total=total, unit="face", leave=False, disable=None) as bar:
            count = engine.reembed(arguments.name, bar.update)
        print(f"Embedded {count:,} faces again, in the space {engine.space}.", flush=True)
        engine.galleries.database.tend()

"""Enrol one person's photos, a folder for each person, or a table. A second run resumes."""

import itertools
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from facewright.cli import flags
from facewright.cli.output import FAILED, SOME_REFUSED, complain, print_rows
from facewright.errors import InputError
from facewright.options import EnrollOptions

if TYPE_CHECKING:
    from facewright.bulk.enrolment import Entry

SHOWN = 10  # rejections; more go into a file
_HEADER = ("person", "photo", "code", "reason")


def add_arguments(parser: ArgumentParser) -> None:
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("person", nargs="?", metavar="PERSON")
    parser.add_argument("photos", nargs="*", type=Path, metavar="PHOTO", help="or a folder")
    given.add_argument("--folder", type=Path, help="holds a folder for each person")
    given.add_argument("--csv", type=Path, help="has the columns person and photo")
    parser.add_argument("--encoding", default="utf-8", help="the table's (default utf-8)")
    parser.add_argument("--report", type=Path, help="a .csv file for the rejected photos")
    flags.add_json(parser)
    flags.add_options(parser, EnrollOptions)
    flags.add_settings(parser, flags.ENGINE)


def run(arguments: Namespace) -> int:
    from facewright.bulk.enrolment import enrol_all
    from facewright.bulk.tables import write_table

    options, entries = flags.read_options(EnrollOptions, arguments), _entries(arguments)
    if not entries:
        raise InputError("no_photos", "There are no photos to enrol.")
    if arguments.report and arguments.csv and arguments.report.resolve() == arguments.csv.resolve():
        raise InputError("invalid_option", "--report would overwrite the table.")
    with flags.open_engine(arguments) as engine:
        outcomes = list(enrol_all(engine, entries, options))
    counts = Counter(outcome.code for outcome in outcomes)
    rejected = [(e.person, e.photo, code, reason) for e, code, reason in outcomes if reason]
    report = arguments.report
    if len(rejected) > SHOWN and not (report or arguments.json):
        names = (Path(f"rejected-{number}.csv") for number in itertools.count(1))
        report = next(name for name in names if not name.exists())
    summary = {name: counts[name] for name in ("enrolled", "already_stored")}
    if arguments.json:
        listed = [dict(zip(_HEADER, row, strict=True)) for row in rejected]
        print_rows([{**summary, "rejected": listed}], as_json=True)
    else:
        for _, photo, _, reason in rejected[:SHOWN]:
            complain(f"{photo}: {reason}")
        print(
            "{:,} enrolled, {:,} already stored, {:,} rejected.".format(
                *summary.values(), len(rejected)
            )
        )
    if report:
        write_table(report, _HEADER, rejected)
        complain(f"The rejected photos are listed in {report}.")
    return FAILED if len(rejected) == len(entries) else SOME_REFUSED if rejected else 0


def _entries(arguments: Namespace) -> list[Entry]:
    from facewright.bulk import enrolment
    from facewright.folders import list_files

    if arguments.folder:
        return enrolment.entries_in_folder(arguments.folder)
    if arguments.csv:
        return enrolment.entries_in_table(arguments.csv, arguments.encoding)
    photos = [p for g in arguments.photos for p in (list_files(g) if g.is_dir() else [g])]
    return [enrolment.entry_of(arguments.person, photo, photo) for photo in photos]

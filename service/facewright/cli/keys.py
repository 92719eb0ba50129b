"""Make, list and revoke API keys. Once there is one, every request needs one."""

import getpass
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress

from facewright.cli import flags
from facewright.cli.output import print_rows
from facewright.errors import ConflictError


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    create = actions.add_parser("create", help="make a key, and print it this once")
    create.add_argument(
        "--role",
        choices=("query", "enrol", "admin"),
        required=True,
        help="query sends photos; enrol also adds faces; admin also lists, edits and erases",
    )
    create.add_argument(
        "--gallery", action="append", default=[], help="limit it to this one; can be repeated"
    )
    create.add_argument("--label", default="", help="what it is for")
    create.add_argument(
        "--adopt", action="store_true", help="take a CompreFace key from standard input"
    )
    create.add_argument("--if-first", action="store_true", help="only if there never was a key")
    listing = actions.add_parser("list", help="list the keys, without their secrets")
    flags.add_json(listing)
    revoke = actions.add_parser("revoke", help="end a key, for every server at once")
    revoke.add_argument("id", type=int, help="from the list")
    for action in (create, listing, revoke):
        flags.add_settings(action, flags.STORE)


def run(arguments: Namespace) -> None:
    from facewright.gallery.galleries import Galleries  # here, so that --help does not wait for it
    from facewright.gallery.keys import gallery_of_key

    with closing(Galleries.of(flags.read_settings(arguments))) as galleries:
        keys = galleries.keys
        if arguments.action == "list":
            rows = [key.model_dump(mode="json") for key in keys.all()]
            print_rows(rows, arguments.json, "None: only this machine is served.")
        elif arguments.action == "revoke":
            keys.revoke(arguments.id)
            print("Revoked.")
        elif arguments.adopt:
            secret = (getpass.getpass("Key: ") if sys.stdin.isatty() else sys.stdin.read()).strip()
            reach = arguments.gallery or [gallery_of_key(secret)]
            key, _ = keys.create(arguments.role, reach, arguments.label, secret)
            print(f"Adopted as key {key.id}, for {', '.join(key.galleries)}.")
        elif not (arguments.if_first and keys.all()):
            with suppress(ConflictError):  # another replica made the first a moment ago
                key, secret = keys.create(
                    arguments.role, arguments.gallery, arguments.label, None, arguments.if_first
                )
                print(f"Key {key.id} ({key.role}). It cannot be shown again:", file=sys.stderr)
                print(secret)

"""What commands print, and how they end."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any

FAILED, NO_MATCH, SOME_REFUSED = 1, 3, 4  # exit codes; argparse takes 2


def print_rows(rows: Iterable[Mapping[str, Any]], as_json: bool, none: str = "") -> None:
    if as_json:
        for row in rows:
            print(json.dumps(row, default=str), flush=True)
        return
    from tabulate import tabulate  # here, so that --help does not wait for it

    cells = [{name: _cell(value) for name, value in row.items()} for row in rows]
    if cells or none:
        print(tabulate(cells, "keys", disable_numparse=True) if cells else none)


def complain(message: str) -> None:
    print(f"facewright: {_cell(message)}", file=sys.stderr)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    # A file's name can hold a terminal's control codes.
    text = "" if value is None else str(value)
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)

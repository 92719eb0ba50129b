"""Tables as spreadsheets save and open them."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import webencodings

from facewright.errors import InputError

TITLE_ROWS = 20  # how far down the header may stand


def read_table(
    path: Path, columns: Mapping[str, Sequence[str]], encoding: str
) -> list[tuple[int, dict[str, str]]]:
    """Each row's number and its cells by heading. `columns` must be there, by one of their names.

    A byte-order mark overrides `encoding`.
    """
    try:
        text, _ = webencodings.decode(path.read_bytes(), encoding, errors="strict")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            "invalid_table",
            f"{path} is not {encoding} text ({error}). Save it as CSV UTF-8, or give its "
            "encoding, such as --encoding windows-1252.",
        ) from None
    for separator in ",;\t|":
        try:
            rows = list(_rows(text, separator))
        except csv.Error:
            continue
        for place, (_, cells) in enumerate(rows[:TITLE_ROWS]):
            if header := _header(cells, columns):
                return [
                    (number, _record(path, number, header, row))
                    for number, row in rows[place + 1 :]
                    if row != cells
                ]
    wanted = " and one named ".join(" or ".join(names) for names in columns.values())
    raise InputError(
        "invalid_table", f"{path} needs a column named {wanted}, and no quote left open."
    )


def _rows(text: str, separator: str) -> Iterable[tuple[int, list[str]]]:
    source = io.StringIO(text, newline="")
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    for number, row in enumerate(reader, 1):
        if any(cells := [cell.strip() for cell in row]):
            yield number, cells


def _header(cells: list[str], columns: Mapping[str, Sequence[str]]) -> list[str] | None:
    header, plain = list(cells), ["".join(filter(str.isalpha, c.lower())) for c in cells]
    for column, names in columns.items():
        places = [plain.index(name) for name in names if name in plain]
        if not places:
            return None
        header[places[0]] = column
    return header


def _record(path: Path, number: int, header: list[str], row: list[str]) -> dict[str, str]:
    if any(row[len(header) :]):
        raise InputError(
            "invalid_table",
            f"Row {number} of {path} has more cells than the header. Put quotes around a cell "
            "that holds the separator.",
        )
    record: dict[str, str] = {}
    for name, cell in zip(header, row, strict=False):
        if name and cell and record.setdefault(name, cell) != cell:
            raise InputError("invalid_table", f"{path} has two columns for {name}. Rename one.")
    return record


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Private to its owner. A cell that a spreadsheet would run as a formula gets an apostrophe."""
    path.touch(mode=0o600)
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in rows:
            cells = map(str, row)
            writer.writerow(f"'{c}" if c.lstrip().startswith(tuple("=+-@")) else c for c in cells)

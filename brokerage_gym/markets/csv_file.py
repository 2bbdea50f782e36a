"""One column of numbers from a file as people save it. No row is dropped or guessed at in silence."""

import csv
import io
import os
import re
from pathlib import Path

import clevercsv
from bs4.dammit import UnicodeDammit

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.checks import InputError, one_of
from brokerage_gym.markets.csv_numbers import is_number, parse_numbers

MAX_FILE_BYTES = 2**28
_SNIFFED_LINES = 100
_MISSING_OR_MISTYPED = re.compile(
    r"[^\w]*(n/?a|nan|null|none|missing|inf|infinity|\d[\d.,]*\w?[\d.,]*)?[^\w]*", re.I
)
_SUMMARY_LABEL = re.compile(r"(grand |sub)?(total|sum|average|mean)s?:?", re.I)

Row = tuple[int, list[str]]  # a line number and its cells


def read_column(path: str | os.PathLike[str], column: str | None, decimal: str | None) -> Floats:
    if decimal is not None:
        one_of("decimal mark", decimal, (".", ","))
    try:
        text = _read_text(Path(path))
        delimiter = _delimiter(text)
        rows = _rows(text, delimiter)
        if delimiter == "," and _commas_are_in_numbers(rows, decimal):
            delimiter, rows = "\t", _rows(text, "\t")
        header, index, data = _find_column(rows, None if column is None else str(column))
        cells = _cells(header, index, data)
        return parse_numbers(cells, [line for line, _ in data], decimal, dots_may_group=delimiter == ";")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        content = b"" if path.stat().st_size > MAX_FILE_BYTES else file.read(MAX_FILE_BYTES + 1)
    if max(path.stat().st_size, len(content)) > MAX_FILE_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    # A file of numbers has too few letters for a statistical guess, so the usual encodings come first.
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError("this is not a text file. Save a spreadsheet as CSV first")
    return text


def _delimiter(text: str) -> str:
    """Sniffed from the end of the file, where no title is."""
    lines = [line for line in text[-20_000:].splitlines() if line.strip()][-_SNIFFED_LINES:]
    dialect = clevercsv.Sniffer().sniff("\n".join(lines), delimiters=",;\t|") if lines else None
    return str(dialect.delimiter) if dialect is not None and dialect.delimiter else ","


def _rows(text: str, delimiter: str) -> list[Row]:
    if quoted_gap := re.search(r'^""\r?$', text, re.MULTILINE):  # how one column's missing value is written
        raise InputError(
            f"line {len(text[: quoted_gap.end()].splitlines())} has an empty cell. Correct or remove that row"
        )
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        return [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} has a stray or unclosed quote ({error})") from None


def _commas_are_in_numbers(rows: list[Row], decimal: str | None) -> bool:
    """Whether this is one column of numbers like 12,5: it has a header of one cell, or the user says so."""
    first = _first_numeric_row(rows)
    has_one_name = 0 < first < len(rows) and len(rows[first - 1][1]) == 1
    data = [cells for _, cells in rows[first:] if len(cells) > 1]
    return (
        bool(data) and (has_one_name or decimal == ",") and all(is_number(",".join(cells)) for cells in data)
    )


def _first_numeric_row(rows: list[Row]) -> int:
    return next((place for place, (_, cells) in enumerate(rows) if any(map(is_number, cells))), len(rows))


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _find_column(rows: list[Row], column: str | None) -> tuple[list[str], int, list[Row]]:
    """The header (empty if there is none), the column's index and the data rows."""
    first = _first_numeric_row(rows)
    if first == len(rows):
        raise InputError("the file has no numbers")
    if column is not None:
        # A title can hold a number, so the named header may lie a little below the first one.
        for place, (line, cells) in [
            *reversed(list(enumerate(rows[:first]))),
            *list(enumerate(rows[:20]))[first:],
        ]:
            matches = [index for index, name in enumerate(cells) if _plain(name) == _plain(column)]
            if len(matches) > 1:
                raise InputError(f"line {line} has {len(matches)} columns named {column!r}")
            if matches and not column.isdigit():
                _refuse_data_above(rows[:place], matches[0])
                return cells, matches[0], rows[place + 1 :]

    header, data = (rows[first - 1][1] if first else []), rows[first:]
    if len(header) == 1 < len(data[0][1]):
        header = []  # That was a title.
    names = [name.strip() for name in header]
    if column is not None and column not in names:
        if column.isdigit() and 1 <= int(column) <= len(data[0][1]):
            return header, int(column) - 1, data
        if not header:
            raise InputError(f"the file has no header, so give the column's number, 1 to {len(data[0][1])}")
        one_of("column", column, names)
    numeric = sorted(
        {index for _, cells in data[:1000] for index, cell in enumerate(cells) if is_number(cell)}
    )
    if column is None and len(numeric) > 1:
        choices = ", ".join(
            names[index] if index < len(names) and names[index] else str(index + 1) for index in numeric
        )
        hint = "" if header else ". If it is one column with decimal commas, give decimal=',' (--decimal ,)"
        raise InputError(f"several columns hold numbers. Choose one with column= (--column): {choices}{hint}")
    index = numeric[0] if column is None else names.index(column)
    if column is None and index < len(header):
        _check_guessed_header(rows[:first], index)
    return header, index, data


def _refuse_data_above(rows: list[Row], index: int) -> None:
    for line, cells in rows:
        if index < len(cells) and is_number(cells[index]) and all(cell.strip() for cell in cells):
            raise InputError(f"line {line} has a number in the column, but lies above the header")


def _check_guessed_header(above: list[Row], index: int) -> None:
    """The last text above the numbers is taken for the header, but it could be a bad first value."""
    line, cells = above[-1]
    if _MISSING_OR_MISTYPED.fullmatch(cells[index].strip()):
        raise InputError(
            f"line {line} has {cells[index].strip()!r}, which is neither a number nor a column's name"
        )
    if len(above) > 1 and above[-2][0] == line - 1 and "".join(above[-2][1][index : index + 1]).strip():
        raise InputError(
            f"line {line} has {cells[index].strip()!r}: is that the header below a title, or text among the "
            "numbers? Name the column with column= (--column), or correct that row"
        )


def _cells(header: list[str], index: int, data: list[Row]) -> list[str]:
    if not data:
        raise InputError("the file has no rows below its header")
    width = len(header or data[0][1])
    for line, cells in data:
        if len(cells) != width and (len(cells) <= index or "".join(cells[width:]).strip()):
            raise InputError(
                f"line {line} has {len(cells)} cell(s) where the table has {width}. "
                "Is a value missing, or does one hold an unquoted delimiter?"
            )
    line, last = data[-1]
    if label := next((cell for cell in last if _SUMMARY_LABEL.fullmatch(cell.strip())), None):
        raise InputError(f"line {line} ({label!r}) looks like a summary row, not a valuation. Remove it")
    return [cells[index] for _, cells in data]

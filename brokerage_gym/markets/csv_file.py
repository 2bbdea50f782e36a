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
from brokerage_gym.markets.csv_layout import Row, column_cells, commas_are_in_numbers, find_column
from brokerage_gym.markets.csv_numbers import parse_numbers

MAX_FILE_BYTES = 2**28
_SNIFFED_CHARACTERS, _SNIFFED_LINES = 20_000, 50  # at each end of the file
_TITLE_LINES = 3
_DELIMITED_DECIMAL = re.compile(r"[;\t]\W*[\d.]+,\d|\d,\d+[^\w,]*[;\t]")


def read_column(path: str | os.PathLike[str], column: str | None, decimal: str | None) -> Floats:
    if decimal is not None:
        one_of("decimal mark", decimal, (".", ","))
    column = None if column is None else str(column)
    try:
        text = _read_text(Path(path))
        delimiter = _delimiter(text)
        rows = _rows(text, delimiter)
        if delimiter == "," and commas_are_in_numbers(rows, column, decimal):
            delimiter, rows = "\t", _rows(text, "\t")
        header, index, data = find_column(rows, column)
        cells, lines = column_cells(header, index, data, delimiter), [line for line, _ in data]
        if decimal is None and len(data[0][1]) == 1 and all(re.search(r"\d \d", cell) for cell in cells):
            raise InputError(
                f"line {lines[0]} has {cells[0]!r}: is that one number or two columns? "
                "Separate columns with commas, or give decimal= (--decimal) if it is one number"
            )
        return parse_numbers(cells, lines, decimal, dots_may_group=delimiter == ";")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        content = b"" if path.stat().st_size > MAX_FILE_BYTES else file.read(MAX_FILE_BYTES + 1)
    if max(path.stat().st_size, len(content)) > MAX_FILE_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    if not content:
        raise InputError("the file is empty")
    # A file of numbers has too few letters for a statistical guess, so the usual encodings come first.
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError("this is not a text file. Save a spreadsheet as CSV first")
    return text


def _delimiter(text: str) -> str:
    lines = text[:_SNIFFED_CHARACTERS].splitlines()[:_SNIFFED_LINES]
    lines += text[-_SNIFFED_CHARACTERS:].splitlines()[-_SNIFFED_LINES:]
    lines = [line for line in dict.fromkeys(lines) if line.strip()]
    # Decimal commas can be as regular as a delimiter, but a semicolon or tab in every row is not chance.
    has_rival = all(";" in line or "\t" in line for line in lines[_TITLE_LINES:])
    candidates = ";\t" if has_rival and any(map(_DELIMITED_DECIMAL.search, lines)) else ",;\t|"
    dialect = clevercsv.Sniffer().sniff("\n".join(lines), delimiters=candidates) if lines else None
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
        return [(reader.line_num, tuple(cells)) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} has a stray or unclosed quote ({error})") from None

"""Which rows of a file are its title, its header and its data, and which column is meant."""

import itertools
import re
from collections.abc import Sequence

from brokerage_gym.basics.checks import InputError, one_of
from brokerage_gym.markets.csv_numbers import is_number

# A line number and its cells. Unlike lists, millions of tuples do not slow the garbage collector.
Row = tuple[int, tuple[str, ...]]

_BAD_VALUE = re.compile(r"\W*(n/?a|nan|null|none|missing|inf|infinity|\d.*)?\W*|#.*[!?]", re.I)
_SUMMARY_LABEL = re.compile(r"\s*(grand |sub)?(totals?( \w+)?|sum|average|mean|count):?\s*", re.I)
_YEAR = re.compile(r"(19|20)\d\d")
_NAME_IT = "Name the column with column= (--column), or correct that row"


def commas_are_in_numbers(rows: list[Row], column: str | None, decimal: str | None) -> bool:
    """Whether this is one column of numbers like 12,5: it has a header of one cell, or the user says so."""
    first = _first_numeric_row(rows)
    data = [cells for _, cells in rows[first:] if len(cells) > 1]
    if not data or not all(is_number(",".join(cells)) for cells in data):
        return False
    if decimal == "," or not first or len(rows[first - 1][1]) > 1:
        return decimal == ","
    # Several words above rows that count up could be a title above IDs and whole numbers.
    name, leads = (
        _plain(rows[first - 1][1][0]),
        [lead for lead, _ in itertools.groupby(row[0] for row in data)],
    )
    could_be_title = " " in name and leads[:3] in (["0", "1", "2"], ["1", "2", "3"])
    return not could_be_title or len(data) < len(rows) - first or name == _plain(column or "")


def find_column(rows: list[Row], column: str | None) -> tuple[Sequence[str], int, list[Row]]:
    """The header (empty if there is none), the column's index and the data rows."""
    first = _first_numeric_row(rows)
    if first == len(rows):
        raise InputError("the file has no numbers")
    above, data = rows[:first], rows[first:]
    is_position = column is not None and column.isdecimal() and 1 <= int(column) <= len(data[0][1])
    if column is not None and not is_position and (named := _named_column(rows, first, column)):
        return named

    header = above[-1][1] if above else ()
    if len(header) == 1 < len(data[0][1]):
        header = ()  # That was a title.
    if column is None:
        index = _only_numeric_column(header, data)
    elif is_position:
        index = int(column) - 1
    elif header:
        index = header.index(one_of("column", column, [name.strip() for name in header]))
    else:
        raise InputError(f"the file has no header, so give the column's number, 1 to {len(data[0][1])}")
    if index < len(header):
        _check_guessed_header(above, index)
    elif column is None or not data[0][1][0].strip():
        _check_first_value(data, index)
    return header, index, data


def column_cells(header: Sequence[str], index: int, data: list[Row], delimiter: str) -> list[str]:
    if not data:
        raise InputError("the file has no rows below its header")
    width = len(header or data[0][1])
    # Rows may leave out their last cells, unless that could hide a number split at its comma.
    may_be_split = delimiter == "," and any(len(cells) < width for _, cells in data)
    may_be_split = may_be_split and any(
        "".join(cells[index + 1 : index + 2]).isdecimal() for _, cells in data
    )
    for line, cells in data:
        if len(cells) != width and (may_be_split or len(cells) <= index or "".join(cells[width:]).strip()):
            raise InputError(
                f"line {line} has {len(cells)} cell(s) where the table has {width}. "
                "Is a value missing, or does one hold an unquoted delimiter?"
            )
        label = cells[0] or next(filter(None, cells))
        if _SUMMARY_LABEL.fullmatch(label) and ("total" in label.lower() or line > data[-1][0] - 3):
            raise InputError(f"line {line} ({label!r}) looks like a summary row, not a valuation. Remove it")
    return [cells[index] for _, cells in data]


def _first_numeric_row(rows: list[Row]) -> int:
    return next((place for place, (_, cells) in enumerate(rows) if any(map(is_number, cells))), len(rows))


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _named_column(rows: list[Row], first: int, column: str) -> tuple[Sequence[str], int, list[Row]] | None:
    # A title can hold a number, so a header may lie a little below the first one. A numeric name cannot.
    below = range(first, min(first + 1 if is_number(column) else 20, len(rows)))
    for place in [*reversed(range(first)), *below]:
        line, header = rows[place]
        matches = [index for index, name in enumerate(header) if _plain(name) == _plain(column)]
        if len(matches) > 1:
            raise InputError(f"line {line} has {len(matches)} columns named {column!r}")
        for index in matches:
            for line, cells in rows[:place]:
                if index < len(cells) and is_number(cells[index]) and all(cell.strip() for cell in cells):
                    raise InputError(f"line {line} has a number in the column, but lies above the header")
            return header, index, rows[place + 1 :]
    return None


def _only_numeric_column(header: Sequence[str], data: list[Row]) -> int:
    numeric = sorted(
        {index for _, cells in data[:1000] for index, cell in enumerate(cells) if is_number(cell)}
    )
    if len(numeric) > 1:
        choices = ", ".join("".join(header[index : index + 1]).strip() or str(index + 1) for index in numeric)
        hint = "" if header else ". If it is one column with decimal commas, give decimal=',' (--decimal ,)"
        raise InputError(f"several columns hold numbers. Choose one with column= (--column): {choices}{hint}")
    return numeric[0]


def _check_guessed_header(above: list[Row], index: int) -> None:
    """The last text above the numbers is taken for the header, but it could be a bad first value."""
    line, header = above[-1]
    name = header[index].strip()
    if _BAD_VALUE.fullmatch(name):
        raise InputError(
            f"line {line} has {name!r}, which is neither a number nor a column's name. {_NAME_IT}"
        )
    for distance, (earlier, cells) in enumerate(reversed(above[:-1]), 1):
        if earlier == line - distance and "".join(cells[index : index + 1]).strip():
            raise InputError(
                f"line {line} has {name!r}: is that the header below a title, or text among the numbers? "
                f"{_NAME_IT}"
            )


def _check_first_value(data: list[Row], index: int) -> None:
    """A header can be a number: pandas names a column 0, and people name one after a year."""
    (line, cells), later = data[0], ["".join(cells[index : index + 1]) for _, cells in data[1:1000]]
    value = "".join(cells[index : index + 1]).strip()
    is_pandas = value == "0" and (not cells[0] or all("." in cell for cell in later))
    is_year = _YEAR.fullmatch(value) and not any(re.search(r"\d{3}", cell) for cell in later)
    if later and (is_pandas or is_year):
        raise InputError(
            f"line {line} has {value!r}: is that a valuation or the column's name? "
            f"For a name give column={value!r} (--column {value}), and for a valuation add a header above it"
        )

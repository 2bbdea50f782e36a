"""One column of numbers from a file as people save it. Where two readings are likely, the user is asked."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import filterfalse, islice, zip_longest

import numpy as np
from bs4.dammit import UnicodeDammit

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.checks import MAX_FILE_BYTES, InputError, one_of

# A line number and its cells. Unlike lists, millions of tuples do not slow the garbage collector.
Row = tuple[int, tuple[str, ...]]

_COLUMN = "column= (--column)"
_SAMPLED_ROWS, _SAMPLED_CHARACTERS, _NO_DELIMITER = 1000, 20_000, "\x1f"
# Without a byte order mark. A file of numbers has too few letters to tell legacy encodings apart.
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]

# Brackets and dashes can mean a minus, so no unit has them. The dot in Rs.500 is no decimal mark.
_UNIT, _SIGN, _GAPS = r'(?:[^\d.,;|\t"()+−–—-]|(?<=[^\W\d])\.)*', "[+−–-]", " \u00a0\u202f'’"
_NUMBER = r"(?:\d+|[1-9]\d?\d?(?:[{1}]\d\d)*(?:[{1}{2}]\d\d\d)+|(?=[{0}]\d))(?:[{0}]\d*)?(?:[eE][+-]?\d+)?"
_AMOUNT = {
    mark: re.compile(f"^({_UNIT}{_SIGN}?|{_SIGN}{_UNIT})({_NUMBER.format(mark, group, _GAPS)})({_UNIT})$")
    for mark, group in (".,", ",.")
}
_TO_PYTHON = {".": str.maketrans("", "", f",{_GAPS}"), ",": str.maketrans(",", ".", f".{_GAPS}")}
_PLAIN_FORMS = ("0", "0$", "0€", "0£", "0¥")
_DIGIT, _WORD = re.compile(r"\d"), re.compile("[a-z_]+$")
# lot 1 or A7, but not USD 7 or Rs.7
_LABEL = re.compile(r"(?!([A-Z]{3}|R[spM]|kr|Fr)\.? ?\d|.*\d\.\d)(#|[^\W\d])[\w .:#@/-]*$")
_DATE = re.compile(r"\d{4}[-/]\d\d?\b|\d+([-/.])\w+\1\d+\b|\d\d?:\d\d|(\d+ \w+|\w+ \d\d?,) \d{4}\b")
_NO_VALUE = re.compile(r"(?i)\W*(n/?a|nan|null|none|missing|pending|withdrawn|inf(inity)?|\d.*)?\W*|#.*[!?]")
_SUMMARY = re.compile(r"(grand |sub)?totals?( \w+)?|sum(me|m?a)?|somm[ae]|gesamt|average|mean|median|count")


def read_column(path: str | os.PathLike[str], column: str | None, decimal: str | None) -> tuple[str, Floats]:
    """The column's name, or its number if it has none, and its values."""
    decimal = None if decimal is None else one_of("decimal mark", decimal, (".", ","))
    column = "" if column is None else _folded(str(column))
    try:
        text = _read_text(path)
        delimiter = _delimiter(text[:_SAMPLED_CHARACTERS], column, decimal)
        header, index, data = _find_column(_rows(text, delimiter, strict=True), column)
        _check_widths(data, len(header), index, delimiter)
        values = _values(_column(data, index), data, decimal, delimiter)
        if line := _summary_line(data, values, "total" in text.lower()):
            raise InputError(f"line {line} looks like a summary row. Remove it, or if it is data, move it up")
        return header[index] or str(index + 1), values
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_text(path: str | os.PathLike[str]) -> str:
    with open(os.fspath(path), "rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if not 0 < len(content) <= MAX_FILE_BYTES:
        raise InputError(f"the file is {'larger than the limit of 256 MiB' if content else 'empty'}")
    text = UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup
    if text is None or "\0" in text:
        raise InputError(
            "this is not a text file, or is UTF-16 without a byte order mark. Save it as CSV in UTF-8"
        )
    return text


def _rows(text: str, delimiter: str, strict: bool = False) -> list[Row]:
    lines = io.StringIO(text, newline=None).readlines()
    trimmed = (line.rstrip() + "\n" for line in lines) if delimiter == " " else lines
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=strict)
    is_padded = " " in text or "\t" in text or not text.isascii()
    try:
        rows = [(reader.line_num, tuple(map(str.strip, cells) if is_padded else cells)) for cells in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} has a stray or unclosed quote ({error})") from None
    # A line of "" is not blank: it is how a single column's missing value is written.
    return [row for row in rows if any(row[1]) or lines[row[0] - 1].rstrip() == '""']


def _column(rows: list[Row], index: int) -> list[str]:
    return [cells[index] if index < len(cells) else "" for _, cells in rows]


def _folded(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _form(cell: str) -> str:
    """'0' and then the text around the cell's number, or '' unless the cell holds exactly one number."""
    match = _AMOUNT["."].match(cell) or _AMOUNT[","].match(cell)
    return "0" + re.sub(rf"{_SIGN}|\s", "", match[1] + match[3]) if match else ""


def _count_up(cells: Iterable[str]) -> bool:
    numbers = [re.sub(r"^\D*0+(?=\d)|\D", "", cell) for cell in dict.fromkeys(cells)]
    return "-".join(numbers[:3]) in ("0-1", "1-2", "0-1-2", "1-2-3")


def _delimiter(text: str, column: str, decimal: str | None) -> str:
    """The rarest character that splits numbers off the rows, unless it is part of those numbers."""
    rows = _rows(text, _NO_DELIMITER)
    lines = [cells[0] for _, cells in rows]
    amounts, forms = list(filter(_form, lines)), [_form(line) for line in lines if _DIGIT.search(line)]
    words = ["", *filterfalse(_DIGIT.search, lines)][-1].split()
    has_one_unit = len(set(forms)) == 1 and forms[0] not in ("", "0")
    commas_may_be_decimal = not has_one_unit and not re.search(r"\D,|,\D", text)
    candidates = "\t;| ," if commas_may_be_decimal and (len(words) > 1 or decimal == ",") else "\t;|, "
    votes = {c: sum(len(row) > 1 and any(map(_form, row)) for _, row in _rows(text, c)) for c in candidates}
    delimiter = next((c for c in votes if 2 * votes[c] > max(votes.values())), _NO_DELIMITER)
    if 2 * len(amounts) < len(forms):
        return delimiter
    if delimiter == " ":  # `ann 12` is a row, `USD 12` is an amount, and `1 250` could be either.
        are_named = not has_one_unit and all(re.match(r"\w*[a-z]\w* ", amount) for amount in amounts)
        is_table = len(words) != 1 and (are_named or column in ["2", *map(_folded, words)])
        is_table |= not (decimal or column) and all(re.search(r"\d \d", amount) for amount in amounts)
    else:  # `1,50` is an amount below a header of one cell, but a row below a title.
        name, leads = _folded(["", *lines][_first_data_row(rows)]), [a.split(",")[0] for a in amounts]
        is_title = _count_up(leads) and (" " in name or not leads[-1].isdecimal())
        is_money = has_one_unit and re.match(".* " if column == "1" else r"\w*[$€] ", amounts[0])
        is_table = name != column and (delimiter in name or is_title) if name else not is_money
        is_table = is_table and delimiter != decimal
    return delimiter if is_table else _NO_DELIMITER


def _first_data_row(rows: list[Row]) -> int:
    """The first row with a plain number, or with a unit that recurs in its column, unlike a title's words."""
    forms = [(row, i, f) for row, (_, cells) in enumerate(rows) for i, f in enumerate(map(_form, cells)) if f]
    counts = Counter((index, form) for _, index, form in forms)
    sure = (row for row, index, form in forms if form in _PLAIN_FORMS or counts[index, form] > 1)
    return next(sure, forms[0][0] if forms else len(rows))


def _find_column(rows: list[Row], column: str) -> tuple[Sequence[str], int, list[Row]]:
    """The header (of blanks if there is none), the column's index and the data rows."""
    first = _first_data_row(rows[:_SAMPLED_ROWS])
    if first == len(rows[:_SAMPLED_ROWS]):
        raise InputError("the file has no numbers")
    if rows[first][1][:2] == ("", "0") and first + 1 < len(rows):  # pandas names a nameless column 0.
        first += 1
    width = len(rows[first][1])
    has_header = first > 0 and len(rows[first - 1][1]) >= min(width, 2)  # One cell above more is a title.
    header = rows[first - 1][1] if has_header else ("",) * width
    if not column or (column.isdecimal() and 1 <= int(column) <= min(width, len(header))):
        index = int(column) - 1 if column else _only_column_of_amounts(header, rows[first:][:_SAMPLED_ROWS])
        if has_header:
            _check_header(rows[:first], index, _form(_column([rows[first]], index)[0]))
        else:
            _check_first_value(rows[:_SAMPLED_ROWS][first:], index)
        return header, index, rows[first:]
    # A title can hold a number, so the named header may lie a little below the first one.
    last = min(first + 20, len(rows) - 1)
    if re.fullmatch(r"-?\d\d?", column):  # This is likelier a wrong column number than a name.
        is_header = rows[first][1] == tuple(map(str, range(width))) or _is_above_ids(rows[first:last])
        last = min(last, first + (is_header and not has_header))
    for place in [*reversed(range(first)), *range(first, last)]:
        line, names = rows[place][0], list(map(_folded, rows[place][1]))
        if names.count(column) > 1:
            raise InputError(f"line {line} has {names.count(column)} columns named {column!r}")
        if column in names:
            index = names.index(column)
            if any(map(_form, _column([row for row in rows[first:place] if all(row[1])], index))):
                raise InputError(f"the column has a number above its name in line {line}")
            return rows[place][1], index, rows[place + 1 :]
    if has_header and column.isdecimal():
        raise InputError(
            f"there is no column {column}. Give 1 to {len(header)}, or one of {', '.join(header)}"
        )
    if has_header:
        one_of("column", column, header)
    raise InputError(f"the file has no header, so give the column's number, 1 to {width}")


def _only_column_of_amounts(header: Sequence[str], data: list[Row]) -> int:
    """Any digits could be the amounts, except in dates, pandas' index, lot 1 and lot 2, or ann7 and bob82."""
    has_vacant_column = any(name and not any(_column(data, index)) for index, name in enumerate(header))
    has_cents = any(re.fullmatch(r"\W?[\d,]+[.,]\d?[1-9]0?\W*", cell) for _, row in data for cell in row)
    rivals = {}  # whether each could be read without asking
    for index, name in enumerate(header):
        cells = [cell for cell in _column(data, index) if _DIGIT.search(cell) and not _DATE.match(cell)]
        are_labels = len(header) > 1 and all(map(_LABEL.match, cells))
        are_names = len({re.sub(r"[\W\d]", "", c.lower()) for c in cells}) > 1
        are_names &= has_cents or " " not in "".join(cells)  # or else they could be "about 50" beside IDs
        is_index = index == 0 and not name and any(header)
        if cells and not is_index and not (are_labels and (are_names or _count_up(cells))):
            rivals[index] = not are_labels and not (has_vacant_column and _count_up(cells))
    if list(rivals.values()) == [True]:
        return min(rivals)
    choices = ", ".join(header[i] or str(i + 1) for i in (rivals if len(rivals) > 1 else range(len(header))))
    hint = "" if any(header) else ". If each line is one number, give decimal= (--decimal)"
    problem = "several columns hold numbers" if len(rivals) > 1 else "no column clearly holds amounts"
    raise InputError(f"{problem}. Choose one with {_COLUMN}: {choices}{hint}")


def _check_header(above: list[Row], index: int, form: str) -> None:
    """The last text above the numbers is taken for the header, but it could be a bad first value."""
    line, name = above[-1][0], above[-1][1][index]
    touching = [cells for gap, (earlier, cells) in enumerate(above[-2::-1], 1) if earlier == line - gap]
    is_amount = _form(name) and (touching or form not in _PLAIN_FORMS or not _LABEL.match(name))
    # A title is one cell, and not a single word in lower case.
    is_below_name = any(any(row[index:]) and (any(row[1:]) or _WORD.match(row[0])) for row in touching)
    if is_below_name or (name != "0" and (is_amount or _NO_VALUE.fullmatch(name))):
        raise InputError(f"line {line} has {name!r}: is that the header? Correct it, or give {_COLUMN}")


def _is_above_ids(data: list[Row]) -> bool:
    corner, *ids = _column(data, 0)
    return not _DIGIT.search(corner) and all(map(_DIGIT.match, ids))


def _check_first_value(data: list[Row], index: int) -> None:
    """A header can be a number: pandas names a column 0, and people name one after a year."""
    value, *later = _column(data, index)
    is_year = re.fullmatch(r"(19|20)\d\d", value) and not re.search(r"\d{3}", " ".join(later))
    is_title = re.fullmatch(r"\D+ 20[1-3]\d", " ".join(data[0][1]))
    is_zero = value == "0" and all("." in cell for cell in later)
    if later and (is_year or is_title or is_zero or _is_above_ids(data)):
        raise InputError(
            f"line {data[0][0]} has {value!r}: is that a valuation or the column's name? "
            f"For a name give it as {_COLUMN}, and for a valuation add a header above it"
        )


def _check_widths(data: list[Row], width: int, index: int, delimiter: str) -> None:
    """Rows may leave out their last cells, unless a cell could have shifted or split at its comma."""
    ragged = [(line, cells) for line, cells in data if len(cells) != width]
    may_be_split = ragged and delimiter == "," and any(map(str.isdecimal, _column(data, index + 1)))
    for line, cells in ragged:
        if any(cells[width:]) or (len(cells) < width and (may_be_split or delimiter == " ")):
            raise InputError(f"line {line} has {len(cells)} cell(s), not {width}. Is one lost or unquoted?")


def _values(cells: list[str], data: list[Row], decimal: str | None, delimiter: str) -> Floats:
    """Read all cells with one decimal mark and one unit."""

    def refuse(culprits: Iterable[str], problem: str, shown: int = 1) -> None:
        found = {data[cells.index(c)][0]: repr(c) if c else "an empty cell" for c in islice(culprits, shown)}
        if places := [f"line {line} has {cell}" for line, cell in found.items()]:
            raise InputError(" and ".join(places) + problem)

    spellings = list(dict.fromkeys(cells))
    misfits = {mark: next(filterfalse(_AMOUNT[mark].match, spellings), None) for mark in decimal or ".,"}
    marks = [mark for mark, misfit in misfits.items() if misfit is None]
    if not marks:
        refuse(filterfalse(_form, spellings), " in place of a number. Correct or remove that row")
        refuse(map(str, misfits.values()), f": use one decimal mark, {' or '.join(map(repr, misfits))}", 2)
    value_of, examples = {}, {}
    for cell in spellings:
        is_bare = cell[0].isdecimal() and cell[-1].isdecimal()  # the usual case, without a second match
        before, number, after = ("", cell, "") if is_bare else _AMOUNT[marks[0]].findall(cell)[0]
        size = float(number.translate(_TO_PYTHON[marks[0]]))
        value_of[cell] = -size if before and re.search("[−–-]", before) else size
        examples[before + after] = cell
    forms = {_form(cell): cell for cell in examples.values()}
    if len(forms) > 1 and not any(forms.keys() == {"0", form} for form in _PLAIN_FORMS):
        refuse(forms.values(), ": the column mixes currencies or units. Write them all alike", 2)
    if len(marks) > 1:  # Beside 950, between semicolons or in euros, 1.250 could well be 1250.
        trusts_dots = delimiter != ";" and set(forms) <= {"0", "0$", "0£"} and all("." in c for c in cells)
        doubtful = filter(re.compile(r"\d,\d" if trusts_dots else r"\d[.,]\d").search, spellings)
        refuse(doubtful, ", which is ambiguous. Give decimal='.' or decimal=',' (--decimal)")
    values = np.array([value_of[cell] for cell in cells])
    refuse((cells[row] for row in np.flatnonzero(np.isinf(values))), ", which is too large")
    return values


def _summary_line(data: list[Row], values: Floats, says_total: bool) -> int | None:
    """A row that is labelled as a summary, that ends another column's type, or that sums those above it."""
    for line, cells in data if says_total else data[-3:]:
        label = next(filter(None, cells)).lower().removesuffix(":")
        if ("total" in label or line > data[-1][0] - 3) and _SUMMARY.fullmatch(label):
            return line
    tail = data[-_SAMPLED_ROWS:]
    for column in zip_longest(*(cells for _, cells in tail), fillvalue=""):
        for has_type in (bool, _DIGIT.search, lambda cell: _form(cell) == "0"):
            fits = [bool(has_type(cell)) for cell in column]
            end = sum(fits)
            if end >= 2 and all(fits[:end]) and 0 < len(fits) - end <= min(end, 5):
                return tail[end][0]
    # A sum of one number, or the end of 1, 2, 3, is more likely chance.
    is_sum = np.count_nonzero(values) > 2 and np.isclose(values[:-1].sum(), values[-1], rtol=1e-4, atol=0)
    return data[-1][0] if is_sum and values[-1] and not np.allclose(np.diff(values, 2), 0) else None

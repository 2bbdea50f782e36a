"""Numbers as people write them: 1234.5, 1,234.50, 1.234,5, 1 234,5 or $12."""

import re

import numpy as np

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.checks import InputError

_CURRENCIES, _SPACES = "$€£¥", " \u00a0\u202f"


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{_SPACES}'][0-9]{{3}})+)"
    number = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    return re.compile(rf"\s*(?:[+−-]?[{_CURRENCIES}]?|[{_CURRENCIES}][+−-])\s?{number}\s?[{_CURRENCIES}]?\s*")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("−", "-", f",'\t{_CURRENCIES}{_SPACES}"),
    ",": str.maketrans("−,", "-.", f".'\t{_CURRENCIES}{_SPACES}"),
}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _PATTERNS.values())


def parse_numbers(cells: list[str], lines: list[int], decimal: str | None, dots_may_group: bool) -> Floats:
    """Read all cells with one decimal mark. `dots_may_group` says that 1.234 could mean 1234 here."""
    spellings = list(dict.fromkeys(cells))

    def place(cell: str) -> str:
        return f"line {lines[cells.index(cell)]} has {cell.strip()!r}"

    misfits = {
        mark: next((cell for cell in spellings if not _PATTERNS[mark].fullmatch(cell)), None)
        for mark in ([decimal] if decimal else _PATTERNS)
    }
    marks = [mark for mark, misfit in misfits.items() if misfit is None]
    if not marks:
        text = next((cell for cell in spellings if not is_number(cell)), None)
        if text is not None:
            problem = (
                f"{place(text)}, which is not a number"
                if text.strip()
                else f"line {lines[cells.index(text)]} has an empty cell"
            )
            raise InputError(f"{problem}. Correct or remove that row")
        clash = " and ".join(place(str(misfit)) for misfit in misfits.values())
        raise InputError(
            f"{clash}: the column must use one decimal mark" + (f", here {decimal!r}" if decimal else "")
        )
    if len(marks) > 1:
        # Beside 950, the number 1.250 could well be 1250.
        dots_may_group = dots_may_group or not all("." in cell for cell in spellings)
        doubtful = next((cell for cell in spellings if "," in cell or (dots_may_group and "." in cell)), None)
        if doubtful is not None:
            raise InputError(
                f"{place(doubtful)}, which is ambiguous: is that a decimal mark or a thousands separator? "
                "Give decimal='.' or decimal=',' (--decimal)"
            )
    written = "".join(spellings)
    if len(currencies := [sign for sign in _CURRENCIES if sign in written]) > 1:
        raise InputError(f"the column mixes currencies: {' and '.join(currencies)}")
    value_of = {cell: float(cell.translate(_TO_PYTHON[marks[0]])) for cell in spellings}
    values = np.array([value_of[cell] for cell in cells])
    if not np.isfinite(values).all():
        raise InputError(f"{place(cells[int(np.isfinite(values).argmin())])}, which is too large")
    return values

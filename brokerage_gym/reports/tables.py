"""Results as CSV files."""

import csv
import itertools
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from brokerage_gym.basics.files import replacing
from brokerage_gym.evaluation.bounds import paper_bound
from brokerage_gym.evaluation.result import Result

_IDENTITY = ("agent", "feedback", "market", "horizon")
_SUMMARY = ("runs", "regret_mean", "ci_low", "ci_high", "paper_bound", "realized_regret_mean", "clipped")
_CONDITIONS = ("told", "mode", "env_id", "observation", "checkpoints", "seed", "league")


def write_results(folder: Path, results: list[Result]) -> None:
    """summary.csv has a row for each result, and runs.csv one for each run."""
    summary = (
        [
            *_identity(result),
            *(result.runs, result.mean, *result.interval, paper_bound(result)),
            *(float(result.realized_regret.mean()), result.clipped),
            *(" ".join(result.needs), result.mode, result.env_id, result.observation),
            *(result.checkpoints, result.seed, result.league),
        ]
        for result in results
    )
    write_csv(folder / "summary.csv", [*_IDENTITY, *_SUMMARY, *_CONDITIONS], summary)
    runs = (
        [*identity, run, *figures]
        for result, identity in zip(results, map(_identity, results), strict=True)
        for run, figures in enumerate(
            zip(result.regret.tolist(), result.realized_regret.tolist(), strict=True)
        )
    )
    _write_rows(folder / "runs.csv", [*_IDENTITY, "run", "regret", "realized_regret"], runs)


def write_records(path: Path, records: list[dict[str, Any]]) -> None:
    write_csv(path, list(records[0]) if records else [], (record.values() for record in records))


def write_csv(path: Path, header: list[str], rows: Iterable[Iterable[Any]]) -> None:
    _write_rows(path, header, (map(_as_cell, row) for row in rows))


def _write_rows(path: Path, header: list[str], rows: Iterable[Iterable[Any]]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(itertools.chain([header], rows))


def _identity(result: Result) -> list[Any]:
    return [_as_cell(getattr(result, name)) for name in _IDENTITY]


def _as_cell(value: Any) -> Any:
    # A spreadsheet would run such text as a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return None if isinstance(value, float) and math.isnan(value) else value

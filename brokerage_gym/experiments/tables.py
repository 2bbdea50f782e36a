"""Results as CSV files."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from typing import Any

from brokerage_gym.experiments.bounds import paper_bound
from brokerage_gym.experiments.folder import ResultFolder
from brokerage_gym.experiments.result import Result

_IDENTITY = ("agent", "feedback", "market", "horizon")
_SUMMARY = ("runs", "regret_mean", "ci_low", "ci_high", "paper_bound", "realized_regret_mean", "clipped")
_CONDITIONS = ("told", "mode", "env_id", "observation", "checkpoints", "seed")


def write_results(folder: ResultFolder, results: list[Result]) -> None:
    """summary.csv has a row for each result, and runs.csv one for each run."""
    summary = (
        [
            *_identity(result),
            *(result.runs, result.mean, *result.interval, paper_bound(result)),
            *(float(result.realized_regret.mean()), result.clipped),
            *(" ".join(result.needs), result.mode, result.env_id, result.observation),
            *(result.checkpoints, result.seed),
        ]
        for result in results
    )
    write_csv(folder, "summary.csv", [*_IDENTITY, *_SUMMARY, *_CONDITIONS], summary)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*_IDENTITY, "run", "regret", "realized_regret"])
    for result in results:
        identity = [_as_cell(value) for value in _identity(result)]
        figures = zip(result.regret.tolist(), result.realized_regret.tolist(), strict=True)
        writer.writerows([*identity, run, *pair] for run, pair in enumerate(figures))
    folder.write_text("runs.csv", text.getvalue())


def write_records(folder: ResultFolder, name: str, records: list[Mapping[str, Any]]) -> None:
    write_csv(folder, name, list(records[0]) if records else [], (record.values() for record in records))


def write_csv(folder: ResultFolder, name: str, header: list[str], rows: Iterable[Iterable[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([header, *(map(_as_cell, row) for row in rows)])
    folder.write_text(name, text.getvalue())


def _identity(result: Result) -> list[Any]:
    return [getattr(result, name) for name in _IDENTITY]


def _as_cell(value: Any) -> Any:
    # A spreadsheet would run such text as a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return None if isinstance(value, float) and math.isnan(value) else value

"""Many evaluations, in parallel, saved as they finish."""

import functools
import hashlib
import inspect
import os
import pickle
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import joblib

from brokerage_gym.agents.policies import PolicyOptions
from brokerage_gym.agents.specs import agent_label, feedback_models, files_of, is_built_in
from brokerage_gym.basics.checks import InputError, one_of, whole_number
from brokerage_gym.basics.version import __version__
from brokerage_gym.envs.ids import FEEDBACK_MODELS, FEEDBACK_OF_ID
from brokerage_gym.experiments.evaluate import evaluate
from brokerage_gym.experiments.folder import ResultFolder
from brokerage_gym.experiments.result import Result
from brokerage_gym.markets import MarketLike

MAX_JOBS = 1024
Agents = Sequence[Any] | Mapping[str, Any]
"""Anything that `evaluate` takes, in a list or by label."""
Progress = Callable[[int, int], None]
"""Is told the rounds played so far, and the rounds to play in all."""


@dataclass(frozen=True)
class Entrant:
    label: str
    spec: Any
    feedback: str


@dataclass(frozen=True)
class Cell:
    """One call of `evaluate`."""

    entrant: Entrant
    market_label: str
    market: MarketLike
    horizon: int
    runs: int
    seed: int
    options: PolicyOptions

    @property
    def identity(self) -> str:
        return repr((self.entrant.label, self.entrant.feedback, self.market_label, self.horizon))


@dataclass(frozen=True)
class Failure:
    agent: str
    message: str
    is_bad_input: bool


@dataclass
class Sweep:
    results: list[Result] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    """The first failure of each agent that failed."""
    reused: dict[str, int] = field(default_factory=dict)
    """For each agent, how many cells came from the folder."""


def enter(agents: Agents, feedback: str | None, options: PolicyOptions) -> list[Entrant]:
    """Each agent under `feedback`, or else under each model that it can play. Bad specs are refused here."""
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping) or not agents:
        raise InputError(f"agents must be a non-empty list or dict, not {agents!r}")
    labelled = (
        list(agents.items())
        if isinstance(agents, Mapping)
        else [(agent_label(spec), spec) for spec in agents]
    )
    labels = [str(label) for label, _ in labelled]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"two agents are labelled {repeated[0]!r}. In Python, give a dict of labels")
    if feedback is not None:
        one_of("feedback", feedback, FEEDBACK_MODELS)
    if options.env_id is not None and feedback not in (None, FEEDBACK_OF_ID[options.env_id]):
        raise InputError(f"{options.env_id} does not give {feedback} feedback")
    entrants = []
    for label, (_, spec) in zip(labels, labelled, strict=True):
        if is_built_in(label) and not (isinstance(spec, str) and spec == label):
            raise InputError(f"the label {label!r} belongs to a built-in agent")
        models = feedback_models(spec, options)
        wanted = feedback or FEEDBACK_OF_ID.get(options.env_id or "")
        if wanted is not None and wanted not in models:
            raise InputError(f"{label} needs {models[0]} feedback, but this game gives {wanted} feedback")
        entrants += [Entrant(label, spec, model) for model in ([wanted] if wanted else models)]
    return entrants


def check_jobs(jobs: int) -> int:
    return jobs if jobs == -1 else whole_number("jobs (or -1 for all cores)", jobs, 1, MAX_JOBS)


def run_cells(cells: list[Cell], folder: ResultFolder | None, jobs: int, progress: Progress | None) -> Sweep:
    """Run what the folder lacks. The outcome does not depend on `jobs`, or on earlier interruptions."""
    sweep, outcomes, stamps = Sweep(), dict[int, Result | Failure](), dict[str, str]()
    for place, cell in enumerate(cells if folder else []):
        label = cell.entrant.label
        stamps[label] = stamps.get(label) or _stamp(cell, folder.attempt if folder else 0)
        if folder and (saved := folder.load_cell(cell.identity, stamps[label])) is not None:
            outcomes[place], sweep.reused[label] = saved, sweep.reused.get(label, 0) + 1
    missing = {place: cell for place, cell in enumerate(cells) if place not in outcomes}
    for place, outcome in _play(missing, jobs, progress or (lambda done, total: None)):
        outcomes[place] = outcome
        if folder and isinstance(outcome, Result):
            folder.save_cell(cells[place].identity, stamps[cells[place].entrant.label], outcome)
    for _, outcome in sorted(outcomes.items()):
        if isinstance(outcome, Result):
            sweep.results.append(outcome)
        elif all(failure.agent != outcome.agent for failure in sweep.failures):
            sweep.failures.append(outcome)
    return sweep


def _play(cells: dict[int, Cell], jobs: int, progress: Progress) -> Iterator[tuple[int, Result | Failure]]:
    total, done = sum(cell.runs * cell.horizon for cell in cells.values()), 0
    within_cell = 0

    def count(rounds: int) -> None:
        nonlocal within_cell
        within_cell += rounds
        progress(done + within_cell, total)

    # Only work in this process can report from inside a cell.
    calls = (
        joblib.delayed(_run_cell)(place, cell, count if jobs == 1 else None) for place, cell in cells.items()
    )
    backend = "sequential" if jobs == 1 else None
    for place, outcome in joblib.Parallel(jobs, backend, return_as="generator_unordered", batch_size=1)(
        calls
    ):
        done, within_cell = done + cells[place].runs * cells[place].horizon, 0
        progress(done, total)
        yield place, outcome


def _run_cell(place: int, cell: Cell, progress: Callable[[int], None] | None) -> tuple[int, Result | Failure]:
    entrant = cell.entrant
    trial: dict[str, Any] = {
        "market": cell.market,
        "horizon": cell.horizon,
        "runs": cell.runs,
        "seed": cell.seed,
    }
    try:
        result = evaluate(
            entrant.spec, feedback=entrant.feedback, progress=progress, **trial, **vars(cell.options)
        )
    except (
        Exception,
        SystemExit,
    ) as error:  # An agent may raise anything, and must not take the others down.
        frame, cause = traceback.extract_tb(error.__traceback__)[-1], str(error)
        if not isinstance(error, InputError):
            cause = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
        where = f"{cell.market_label} ({entrant.feedback}, horizon {cell.horizon:,})"
        return place, Failure(
            entrant.label, f"{entrant.label} failed on {where}: {cause}", isinstance(error, InputError)
        )
    return place, replace(result, agent=entrant.label, market=cell.market_label)


def _stamp(cell: Cell, attempt: int) -> str:
    """A saved cell is reused only if this is unchanged.

    A user's agent can change in ways that no hash shows, so its cells last only for one attempt.
    """
    spec, parts = cell.entrant.spec, [_package_digest(), repr(cell.options)]
    if not is_built_in(spec):
        parts += [str(attempt), *(hashlib.sha256(path.read_bytes()).hexdigest() for path in files_of(spec))]
        parts.append(os.fspath(spec) if isinstance(spec, str | os.PathLike) else _object_digest(spec))
    return " ".join(parts)


def _object_digest(spec: Any) -> str:
    try:
        return str(joblib.hash((spec, inspect.getsource(spec if hasattr(spec, "__name__") else type(spec)))))
    except (OSError, TypeError, AttributeError, pickle.PicklingError):
        return os.urandom(8).hex()  # It cannot be recognised again, so it is never reused.


@functools.cache
def _package_digest() -> str:
    package = Path(__file__).parents[1]
    content = b"".join(
        path.read_bytes() for path in sorted([*package.rglob("*.py"), *package.rglob("*.npz")])
    )
    return f"{__version__}+{hashlib.sha256(content).hexdigest()[:16]}"

"""Many evaluations, in parallel, saved as they finish."""

import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import joblib

from brokerage_gym.agents.policies import PolicyOptions
from brokerage_gym.agents.specs import agent_label, feedback_models, is_built_in
from brokerage_gym.basics.checks import InputError, MissingExtraError, one_of, whole_number
from brokerage_gym.envs.ids import FEEDBACK_MODELS, FEEDBACK_OF_ID, agreed_feedback
from brokerage_gym.experiments.evaluate import evaluate
from brokerage_gym.experiments.folder import ResultFolder
from brokerage_gym.experiments.result import Result
from brokerage_gym.experiments.stamps import stamp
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
    left_out: list[str] = field(default_factory=list)
    """Agents that the folder's last tables had and these do not."""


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
        wanted = feedback or FEEDBACK_OF_ID.get(options.env_id or "")
        try:
            models = feedback_models(spec, options)
        except (InputError, MissingExtraError):
            raise
        except (Exception, SystemExit):  # Its cells will fail in the same way, and report it by name.
            models = [wanted or FEEDBACK_MODELS[0]]
        agreed_feedback(wanted, models[0] if len(models) == 1 else None, label)
        entrants += [Entrant(label, spec, model) for model in ([wanted] if wanted else models)]
    return entrants


def check_jobs(jobs: int) -> int:
    return jobs if jobs == -1 else whole_number("jobs (or -1 for all cores)", jobs, 1, MAX_JOBS)


def run_cells(cells: list[Cell], folder: ResultFolder | None, jobs: int, progress: Progress | None) -> Sweep:
    """Run what the folder lacks. The outcome does not depend on `jobs`, or on earlier interruptions."""
    sweep, outcomes, stamps = Sweep(), dict[int, Result | Failure](), dict[str, str]()
    if folder is not None:
        sweep.left_out = folder.left_out
        specs = {cell.entrant.label: (cell.entrant.spec, cell.options) for cell in cells}
        stamps = {label: stamp(*spec, folder.attempt) for label, spec in specs.items()}
        for place, cell in enumerate(cells):
            label = cell.entrant.label
            if (saved := folder.load_cell(cell.identity, stamps[label])) is not None:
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
    for place, outcome in _outcomes(cells, jobs, count if jobs == 1 else None):
        done, within_cell = done + cells[place].runs * cells[place].horizon, 0
        progress(done, total)
        yield place, outcome


def _outcomes(
    cells: dict[int, Cell], jobs: int, progress: Callable[[int], None] | None
) -> Iterator[tuple[int, Result | Failure]]:
    parallel = joblib.Parallel(
        jobs, "sequential" if jobs == 1 else None, return_as="generator_unordered", batch_size=1
    )
    left = dict(cells)
    try:
        for place, outcome in parallel(joblib.delayed(_run_cell)(*item, progress) for item in cells.items()):
            del left[place]
            yield place, outcome
    except BrokenExecutor:
        # A dead worker does not say what it was running, so the agents go on one at a time.
        by_agent: dict[str, dict[int, Cell]] = {}
        for place, cell in left.items():
            by_agent.setdefault(cell.entrant.label, {})[place] = cell
        for label, own in by_agent.items():
            if len(by_agent) > 1:
                yield from _outcomes(own, jobs, progress)
            else:
                yield min(own), Failure(label, f"{label} failed: its worker died or ran out of memory", False)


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
    except (Exception, SystemExit) as error:  # One agent must not take the others down.
        frame, cause = traceback.extract_tb(error.__traceback__)[-1], str(error)
        if not isinstance(error, InputError):
            cause = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
        where = f"{cell.market_label} ({entrant.feedback}, horizon {cell.horizon:,})"
        return place, Failure(
            entrant.label, f"{entrant.label} failed on {where}: {cause}", isinstance(error, InputError)
        )
    return place, replace(result, agent=entrant.label, market=cell.market_label)

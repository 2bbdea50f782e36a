"""Many entrants on many trials, saved as they finish. Each row of results is the play of one agent."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from brokerage_gym.agents.catalogue import BUILT_IN
from brokerage_gym.basics.checks import InputError, MissingExtraError
from brokerage_gym.evaluation.result import Result
from brokerage_gym.evaluation.trial import Trial
from brokerage_gym.experiments.folder import ResultFolder
from brokerage_gym.experiments.workers import Cell, Failure, Workers
from brokerage_gym.loading.entrants import Entrant, load_entrants
from brokerage_gym.loading.policies import Options
from brokerage_gym.loading.specs import agent_label, is_built_in, parse_spec

Agents = Sequence[Any] | Mapping[str, Any]
"""Anything that `evaluate` takes, in a list or by label."""
Progress = Callable[[int, int], None]
"""Is told the rounds played so far, and the rounds to play in all."""
_REPLAYED_SHARE = 32


@dataclass
class Sweep:
    """`enter` loads the entrants, and `run` turns them into results and failures."""

    entrants: list[Entrant] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    reused: Counter[str] = field(default_factory=Counter)
    """For each agent, how many cells came from the folder."""
    left_out: list[str] = field(default_factory=list)
    """Agents that the folder's last tables had and these do not."""

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(entrant.label for entrant in self.entrants))

    def built_ins(self, specs: Sequence[str], options: Options) -> list[Entrant]:
        """Those of these built-in agents that can play under `options`. Any that is missing is entered."""
        models = [options.feedback] if options.feedback else list(BUILT_IN)
        wanted = [
            (spec, model) for model in models for spec in specs if parse_spec(spec)[0] in BUILT_IN[model]
        ]
        entered = {(entrant.label, entrant.feedback) for entrant in self.entrants}
        for spec, model in wanted:
            if (spec, model) not in entered:
                self.enter([spec], replace(options, feedback=model))
        return [entrant for entrant in self.entrants if (entrant.label, entrant.feedback) in wanted]

    def enter(self, agents: Agents, options: Options) -> None:
        """Load each agent. Bad input is refused, and a crash is a failure."""
        if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping) or not agents:
            raise InputError(f"agents must be a non-empty list or dict, not {agents!r}")
        specs = agents.values() if isinstance(agents, Mapping) else agents
        labels = list(map(str if isinstance(agents, Mapping) else agent_label, agents))
        for label, spec in zip(labels, specs, strict=True):
            if labels.count(label) > 1:
                raise InputError(f"two agents are labelled {label!r}. In Python, give a dict of labels")
            if is_built_in(label) and not (isinstance(spec, str) and spec == label):
                raise InputError(f"the label {label!r} belongs to a built-in agent")
            try:
                self.entrants += load_entrants(spec, options, label)
            except (InputError, MissingExtraError):
                raise
            except (Exception, SystemExit) as error:
                self.failures.append(Failure.of(label, "to load", error))
        self.entrants.sort(key=lambda entrant: entrant.feedback)

    def run(
        self,
        trials: Mapping[Entrant, list[Trial]],
        folder: ResultFolder | None,
        workers: Workers,
        progress: Progress | None,
    ) -> None:
        """Play what the folder lacks. The outcome depends on neither the workers nor interruptions."""
        rows = [_Row(entrant, own, folder, workers) for entrant, own in trials.items()]
        _play(rows, workers, progress)
        for row in rows:
            if row.has_changed():
                row.results, row.reused = {}, 0
                _play([row], workers, progress)
                if row.has_changed():
                    cause = "its play keeps changing. Is a file that it reads being written?"
                    row.failure = Failure(row.label, f"{row.label} failed: {cause}", is_bad_input=True)
            if row.failure is None:
                self.results += [row.results[cell] for cell in row.cells]
                self.reused += Counter({row.label: row.reused})
            elif all(failure.agent != row.label for failure in self.failures):
                self.failures.append(row.failure)
        self.entrants, self.left_out = [], folder.left_out if folder and self.results else []


class _Row:
    """One entrant's cells. Only playing again shows all that can change it, such as a file it reads."""

    def __init__(
        self, entrant: Entrant, trials: list[Trial], folder: ResultFolder | None, workers: Workers
    ) -> None:
        self._entrant, self._folder, self._workers = entrant, folder, workers
        self.label, self.cells = entrant.label, [Cell(entrant, trial) for trial in trials]
        self.failure: Failure | None = None
        self.results = {cell: saved for cell in self.cells if folder and (saved := folder.load_cell(cell))}
        if not entrant.built_in and not _agree(self._replay(), self.results):
            self.results = {}
        self.reused = len(self.results)

    def add(self, cell: Cell, outcome: Result | Failure) -> None:
        if isinstance(outcome, Failure):
            self.failure = self.failure or outcome
            return
        if self._folder is not None:
            # What another agent left under this label goes at once, or an interruption would blend the two.
            self._folder.save_cell(cell, outcome, stale=[] if self.results else self.cells)
        self.results[cell] = outcome

    def has_changed(self) -> bool:
        """An agent with randomness of its own never plays the same twice, and that is no change."""
        if self.failure or not self._entrant.can_change or (self._entrant.is_policy and len(self.cells) == 1):
            return False
        again = self._replay()
        return not _agree(again, self.results) and _agree(again, self._replay())

    def _replay(self) -> dict[Cell, Any]:
        """Each cell's first runs. A policy's runs go together, so it plays a whole cell of each horizon."""
        if self._entrant.is_policy:
            origins = {cell: cell for cell in {cell.trial.horizon: cell for cell in self.results}.values()}
        else:
            few = max(self.cells[0].trial.runs // _REPLAYED_SHARE, 1)
            origins = {replace(cell, trial=replace(cell.trial, runs=few)): cell for cell in self.results}
        return {origins[cell]: outcome for cell, outcome in self._workers.play(list(origins))}


def _agree(replayed: dict[Cell, Any], results: dict[Cell, Any]) -> bool:
    return all(
        isinstance(again, Result)
        and isinstance(before := results.get(cell), Result)
        and (again.needs, again.mode, again.checkpoints) == (before.needs, before.mode, before.checkpoints)
        and np.allclose(again.curves, before.curves[: again.runs], rtol=1e-9, atol=0)
        for cell, again in replayed.items()
    )


def _play(rows: list[_Row], workers: Workers, progress: Progress | None) -> None:
    missing = {cell: row for row in rows for cell in row.cells if cell not in row.results}
    total, done, within_cell = sum(cell.trial.runs * cell.trial.horizon for cell in missing), 0, 0

    def count(rounds: int) -> None:
        nonlocal within_cell
        within_cell += rounds
        if progress is not None:
            progress(min(done + within_cell, total), total)

    # A family's cells go together, so that its markets are drawn once.
    for cell, outcome in workers.play(sorted(missing, key=lambda cell: cell.trial.label), count):
        missing[cell].add(cell, outcome)
        done, within_cell = done + cell.trial.runs * cell.trial.horizon, 0
        count(0)

"""`benchmark`: agents on a whole suite."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from brokerage_gym.agents.lineups import LINEUPS
from brokerage_gym.basics.files import write_text
from brokerage_gym.evaluation.trial import Trial
from brokerage_gym.experiments.folder import open_folder, settings_of
from brokerage_gym.experiments.scores import Score, score_agents
from brokerage_gym.experiments.suite import Suite, tracks_of
from brokerage_gym.experiments.sweep import Agents, Progress, Sweep
from brokerage_gym.experiments.workers import Workers
from brokerage_gym.loading.entrants import Entrant
from brokerage_gym.loading.policies import Options, Wrappers
from brokerage_gym.reports.report import render_report
from brokerage_gym.reports.tables import write_records, write_results


@dataclass
class Benchmark(Sweep):
    """A sweep's results, failures and reuse, with the scores."""

    tracks: Sequence[Suite] = ()
    scores: tuple[Score, ...] = ()

    @property
    def suite(self) -> Suite:
        """The first track."""
        return self.tracks[0]

    def __repr__(self) -> str:
        lines = [
            f"{score.track:11}{score.feedback:7}{score.overall.value:9.3f}  {score.agent}  {score.conditions}"
            for score in self.scores
        ]
        return "\n".join(
            [f"suite {self.suite.name}", *lines, *(failure.message for failure in self.failures)]
        )


def benchmark(
    agents: Agents | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    suite: str | None = None,
    track: str | Sequence[str] | None = None,
    quick: bool = False,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    feedback: str | None = None,
    env_id: str | None = None,
    observation: str | None = None,
    deterministic: bool | None = None,
    wrappers: Wrappers | None = None,
    progress: Progress | None = None,
) -> Benchmark:
    """Score agents on a suite. The baselines always run too, and with two bits so does `median`.

    Args:
        agents: anything that `evaluate` takes, in a list or a dict of labels. By default, the track's own.
        out: a folder for the report, the tables and the saved cells. The same call resumes in it.
        suite: `"v1"` or `"v2"`. By default the one that `out` holds, or else v2.
        track: `"stationary"`, `"drifting"` or `"contextual"`, or a list of them. By default those that `out`
            holds, or else the first. Suite v1 has only that one.
        quick: fewer runs and shorter horizons. Its scores are not the suite's.
        seed: only 0 gives the suite's scores. Use others for tuning.
        jobs: the number of worker processes, or -1 for all cores. It does not change the results.
        scheduler: the address of a Dask cluster to play on instead.
        feedback: play only this model. By default each agent plays all that it can.
        env_id, observation, deterministic, wrappers: for trained policies, as in `evaluate`.

    An agent that crashes is listed in `failures`, and has no score.
    """
    held = settings_of(out)
    held_name = str(held.get("suite", "v2")).removesuffix("-quick")
    name = held_name if suite is None else suite
    held_tracks = held.get("track", "stationary") if name == held_name else "stationary"
    tracks = tracks_of(name, held_tracks if track is None else track, quick)
    options = Options(feedback, env_id, observation, deterministic, wrappers)
    outcome, workers = Benchmark(tracks=tracks), Workers(jobs, scheduler)
    trials = _enter(outcome, agents, options, seed)
    settings: dict[str, Any] = {"suite": tracks[0].name, "seed": int(seed)}
    if name == "v1":
        settings["definition"] = tracks[0].definition
    else:
        settings["track"] = [own.track for own in tracks]
        settings["definition"] = [own.definition for own in tracks_of(name, list(LINEUPS), quick)]
    opening = (
        contextlib.nullcontext()
        if out is None
        else open_folder(out, "benchmark", settings, outcome.labels, options)
    )
    with opening as folder, workers:
        outcome.run(trials, folder, workers, progress)
        scores = [(own, score) for own in tracks for score in score_agents(own, outcome.results)]
        outcome.scores = tuple(score for _, score in scores)
        if folder is not None:
            write_results(folder.path, outcome.results)
            write_records(
                folder.path / "scores.csv", [row for own, score in scores for row in score.records(own)]
            )
            write_text(folder.path / "report.html", render_report(outcome, folder.manifest))
            folder.finish()
    return outcome


def _enter(
    outcome: Benchmark, agents: Agents | None, options: Options, seed: int
) -> dict[Entrant, list[Trial]]:
    """Load each agent once, with each track's rivals, and return who plays which cells."""
    trials: dict[Entrant, list[Trial]] = {}
    if agents is not None:
        outcome.enter(agents, options)
    chosen = list(outcome.entrants)
    for suite in outcome.tracks:
        lineup = LINEUPS[suite.track]
        cells = [
            Trial.of(family, horizon, suite.runs, seed)
            for family in suite.families
            for horizon in suite.horizons
        ]
        players = list(chosen)
        if agents is None:
            players += outcome.built_ins(lineup.agents, options)
        for model in sorted({entrant.feedback for entrant in players}):
            players += outcome.built_ins(lineup.rivals(model), Options(model))
        for entrant in dict.fromkeys(players):
            trials.setdefault(entrant, []).extend(cells)
    return {entrant: trials[entrant] for entrant in outcome.entrants}

"""`benchmark`: agents on a whole suite."""

import contextlib
import os
from dataclasses import asdict, dataclass

from brokerage_gym.agents.catalogue import RIVALS
from brokerage_gym.basics.files import write_text
from brokerage_gym.evaluation.trial import Trial
from brokerage_gym.experiments.folder import open_folder
from brokerage_gym.experiments.scores import Score, score_agents
from brokerage_gym.experiments.suite import V1, V1_QUICK, Suite
from brokerage_gym.experiments.sweep import Agents, Progress, Sweep
from brokerage_gym.experiments.workers import Workers
from brokerage_gym.loading.policies import Options, Wrappers
from brokerage_gym.reports.report import render_report
from brokerage_gym.reports.tables import write_records, write_results


@dataclass
class Benchmark(Sweep):
    """A sweep's results, failures and reuse, with the scores."""

    suite: Suite = V1
    scores: tuple[Score, ...] = ()

    def __repr__(self) -> str:
        lines = [
            f"{score.feedback:7}{score.overall.value:9.3f}  {score.agent}  {score.conditions}"
            for score in self.scores
        ]
        return "\n".join(
            [f"suite {self.suite.name}", *lines, *(failure.message for failure in self.failures)]
        )


def benchmark(
    agents: Agents | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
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
    """Score agents on suite v1. The baselines always run too, and with two bits so does `median`.

    Args:
        agents: anything that `evaluate` takes, in a list or a dict of labels. By default, all built-in ones.
        out: a folder for the report, the tables and the saved cells. The same call resumes in it.
        quick: fewer runs and shorter horizons. Its scores are not those of v1.
        seed: only 0 gives the scores of v1. Use others for tuning.
        jobs: the number of worker processes, or -1 for all cores. It does not change the results.
        scheduler: the address of a Dask cluster to play on instead.
        feedback: play only this model. By default each agent plays all that it can.
        env_id, observation, deterministic, wrappers: for trained policies, as in `evaluate`.

    An agent that crashes is listed in `failures`, and has no score.
    """
    suite, options = (
        V1_QUICK if quick else V1,
        Options(feedback, env_id, observation, deterministic, wrappers),
    )
    trials = [
        Trial.of(family, horizon, suite.runs, seed) for family in suite.families for horizon in suite.horizons
    ]
    outcome, workers = Benchmark(suite=suite), Workers(jobs, scheduler)
    outcome.enter(agents, options)
    entered = {(entrant.label, entrant.feedback) for entrant in outcome.entrants}
    for model in sorted({model for _, model in entered}):
        if missing := [name for name in RIVALS[model] if (name, model) not in entered]:
            outcome.enter(missing, Options(model))

    settings = {"suite": suite.name, "seed": trials[0].seed, "definition": asdict(suite)}
    opening = (
        contextlib.nullcontext()
        if out is None
        else open_folder(out, "benchmark", settings, outcome.labels, options)
    )
    with opening as folder, workers:
        outcome.run(trials, folder, workers, progress)
        outcome.scores = tuple(score_agents(suite, outcome.results))
        if folder is not None:
            write_results(folder.path, outcome.results)
            write_records(
                folder.path / "scores.csv", [row for score in outcome.scores for row in score.records(suite)]
            )
            write_text(folder.path / "report.html", render_report(outcome, folder.manifest))
            folder.finish()
    return outcome

"""`benchmark`: agents on a whole suite."""

import os
from dataclasses import asdict, dataclass
from typing import Any

from brokerage_gym.agents.policies import PolicyOptions
from brokerage_gym.basics.checks import whole_number
from brokerage_gym.experiments.compare import built_in_agents
from brokerage_gym.experiments.folder import ResultFolder
from brokerage_gym.experiments.report import render_report
from brokerage_gym.experiments.scores import Score, score_agents
from brokerage_gym.experiments.suite import V1, V1_QUICK, Suite
from brokerage_gym.experiments.sweep import (
    Agents,
    Cell,
    Entrant,
    Progress,
    Sweep,
    check_jobs,
    enter,
    run_cells,
)
from brokerage_gym.experiments.tables import write_records, write_results


@dataclass
class Benchmark(Sweep):
    """A sweep's results, failures and reuse, with the scores."""

    suite: Suite = V1
    scores: tuple[Score, ...] = ()

    def __repr__(self) -> str:
        lines = [f"{score.feedback:7}{score.overall.value:9.3f}  {score.agent}" for score in self.scores]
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
    feedback: str | None = None,
    env_id: str | None = None,
    observation: str | None = None,
    deterministic: bool | None = None,
    progress: Progress | None = None,
) -> Benchmark:
    """Score agents on suite v1. The baselines always run too.

    Args:
        agents: anything that `evaluate` takes, in a list or a dict of labels. By default, all built-in ones.
        out: a folder for the report, the tables and the saved cells. The same call resumes in it.
        quick: fewer runs and shorter horizons. Its scores are not those of v1.
        seed: only 0 gives the scores of v1. Use others for tuning.
        jobs: the number of joblib workers, or -1 for all. It does not change the results.
        feedback: play only this model. By default each agent plays all that it can.
        env_id, observation, deterministic: for trained policies, as in `evaluate`.

    An agent that crashes is listed in `failures`, and has no score.
    """
    suite, options = V1_QUICK if quick else V1, PolicyOptions(env_id, observation, deterministic)
    seed, jobs = whole_number("seed", seed, 0), check_jobs(jobs)
    entrants = enter(built_in_agents(feedback, options) if agents is None else agents, feedback, options)
    entered = {(entrant.label, entrant.feedback) for entrant in entrants}
    for model in sorted({entrant.feedback for entrant in entrants}):
        entrants += [
            Entrant(name, name, model) for name in suite.baselines[model] if (name, model) not in entered
        ]
    entrants.sort(key=lambda entrant: entrant.feedback)

    settings = {"suite": suite.name, "seed": seed, "definition": asdict(suite)}
    labels = list(dict.fromkeys(entrant.label for entrant in entrants))
    folder = None if out is None else ResultFolder(out, "benchmark", settings, labels, asdict(options))
    cells = [
        Cell(entrant, family, family, horizon, suite.runs, seed, options)
        for entrant in entrants
        for family in suite.families
        for horizon in suite.horizons
    ]
    sweep = run_cells(cells, folder, jobs, progress)
    scores = score_agents(suite, sweep.results)
    if folder is not None:
        write_results(folder, sweep.results)
        write_records(folder, "scores.csv", [record for score in scores for record in _records(suite, score)])
        folder.write_text("report.html", render_report(suite, scores, sweep, folder.manifest))
        folder.finish()
    return Benchmark(**vars(sweep), suite=suite, scores=tuple(scores))


def _records(suite: Suite, score: Score) -> list[dict[str, Any]]:
    ratios = {
        ("all", "all"): score.overall,
        **{(family, "all"): ratio for family, ratio in score.by_family.items()},
    }
    return [
        {
            "agent": score.agent,
            "feedback": score.feedback,
            "league": score.league,
            "checkpoints": score.checkpoints,
            "family": family,
            "horizon": horizon,
            "scored": family == "all" or family in suite.scored[score.feedback],
            "ratio": ratio.value,
            "ci_low": ratio.low,
            "ci_high": ratio.high,
        }
        for (family, horizon), ratio in [*ratios.items(), *score.by_cell.items()]
    ]

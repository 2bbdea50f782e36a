"""Several agents on one market."""

import contextlib
import itertools
import os
from pathlib import Path

from brokerage_gym.agents.lineups import lineup_for
from brokerage_gym.evaluation.trial import Trial
from brokerage_gym.experiments.folder import open_folder
from brokerage_gym.experiments.sweep import Agents, Progress, Sweep
from brokerage_gym.experiments.workers import Workers
from brokerage_gym.loading.policies import Options
from brokerage_gym.markets.packed import Packed
from brokerage_gym.reports.plots import save_comparison
from brokerage_gym.reports.tables import write_results


def compare(
    agents: Agents | None,
    trial: Trial,
    out: str | os.PathLike[str] | None,
    options: Options,
    jobs: int = 1,
    progress: Progress | None = None,
) -> tuple[Sweep, Path]:
    """Evaluate the agents on the same runs, and write summary.csv, runs.csv and regret.png to a folder."""
    sweep, workers = Sweep(), Workers(jobs)
    if agents is None:
        sweep.built_ins(lineup_for(trial.source).agents, options)
    else:
        sweep.enter(agents, options)
    digest = trial.source.digest if isinstance(trial.source, Packed) else None
    settings = {"market": trial.label, "market_digest": digest, "feedback": options.feedback}
    settings |= {name: getattr(trial, name) for name in ("horizon", "runs", "seed")}
    with open_folder(out or _new_folder(), "compare", settings, sweep.labels, options) as folder, workers:
        sweep.run({entrant: [trial] for entrant in sweep.entrants}, folder, workers, progress)
        if sweep.results:
            write_results(folder.path, sweep.results)
            save_comparison(sweep.results, folder.path / "regret.png")
            folder.finish()
        else:
            folder.withdraw()
    return sweep, folder.path


def _new_folder() -> Path:
    """Making it is the claim, so two commands never take the same number."""
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            (folder := Path("results", f"compare-{number}")).mkdir(parents=True)
            break
    return folder

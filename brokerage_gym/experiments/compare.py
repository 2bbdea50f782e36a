"""Several agents on one market."""

import hashlib
import os

from brokerage_gym.agents.catalogue import BUILT_IN
from brokerage_gym.agents.policies import PolicyOptions
from brokerage_gym.basics.checks import MAX_HORIZON, MAX_RUNS, one_of, whole_number
from brokerage_gym.envs.ids import FEEDBACK_OF_ID
from brokerage_gym.experiments.folder import ResultFolder
from brokerage_gym.experiments.plots import save_comparison
from brokerage_gym.experiments.sweep import Agents, Cell, Progress, Sweep, check_jobs, enter, run_cells
from brokerage_gym.experiments.tables import write_results
from brokerage_gym.markets import Market, MarketLike, resolve_market


def built_in_agents(feedback: str | None, options: PolicyOptions) -> list[str]:
    wanted = feedback or FEEDBACK_OF_ID.get(options.env_id or "")
    models = [one_of("feedback", wanted, BUILT_IN)] if wanted else list(BUILT_IN)
    names = [name for model in models for name in BUILT_IN[model]]
    return list(dict.fromkeys(reversed(names)))[::-1]


def compare(
    agents: Agents | None,
    out: str | os.PathLike[str],
    *,
    feedback: str | None,
    market: MarketLike,
    market_label: str,
    horizon: int,
    runs: int,
    seed: int,
    options: PolicyOptions,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Sweep:
    """Evaluate the agents on the same runs, and write summary.csv, runs.csv and regret.png to `out`."""
    source, jobs = resolve_market(market), check_jobs(jobs)
    settings = {
        "market": market_label,
        "market_digest": hashlib.sha256(source._table.data).hexdigest()[:16]
        if isinstance(source, Market)
        else None,
        "feedback": feedback,
        "horizon": whole_number("horizon", horizon, 1, MAX_HORIZON),
        "runs": whole_number("runs", runs, 1, MAX_RUNS),
        "seed": whole_number("seed", seed, 0),
    }
    entrants = enter(built_in_agents(feedback, options) if agents is None else agents, feedback, options)
    entrants.sort(key=lambda entrant: entrant.feedback)
    labels = list(dict.fromkeys(entrant.label for entrant in entrants))
    folder = ResultFolder(out, "compare", settings, labels, vars(options))
    cells = [Cell(entrant, market_label, source, horizon, runs, seed, options) for entrant in entrants]
    sweep = run_cells(cells, folder, jobs, progress)
    if not sweep.results:
        folder.withdraw()
        return Sweep(failures=sweep.failures)
    write_results(folder, sweep.results)
    save_comparison(sweep.results, folder.path / "regret.png")
    folder.finish()
    return sweep

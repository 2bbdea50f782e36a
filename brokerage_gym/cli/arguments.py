"""The command line's arguments."""

import argparse
from typing import NoReturn

from brokerage_gym.basics.version import __version__

_AGENTS_HELP = (
    "comma-separated: built-in names (ftm, ftrho, ftmtrho, discounted, ridge; etc, etc-blind, "
    "adaptive, zooming, median, etc-restart, scouting-ridge, contextual; tracking, learned, ppo, "
    "oracle, constant, random), "
    "FILE.py:Class, MODEL.zip, POLICY.npz, or a pattern such as 'runs/*/model.zip' for one row over training "
    "seeds. Add arguments as in 'etc(exploration=50)'. Loading a file runs its code. "
    "Default: the built-in agents for this kind of market"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See {self.prog} --help\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="brokerage-gym", description="Measure how well agents learn to broker trades.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    compare = commands.add_parser("compare", help="the regret of several agents on one market")
    _add_sweep_arguments(compare, None, "1, or up to 4 while the built-in agents are first compiled")
    compare.add_argument(
        "--market",
        default="smooth",
        metavar="SPEC|FILE",
        help="a name, a spec such as beta:2,5, JSON or its file, or a CSV of valuations (default: smooth)",
    )
    compare.add_argument("--column", metavar="NAME", help="the file's column, by name or by number from 1")
    compare.add_argument("--low", type=float, help="the file's value that stands for the price 0")
    compare.add_argument("--high", type=float, help="the file's value that stands for the price 1")
    compare.add_argument(
        "--decimal", metavar="MARK", help="the file's decimal mark, . or , where it is ambiguous"
    )
    compare.add_argument(
        "--horizon", type=int, default=1000, metavar="T", help="rounds in a run (default: 1000)"
    )
    compare.add_argument("--runs", type=int, default=256, metavar="N", help="independent runs (default: 256)")
    compare.add_argument(
        "--out", metavar="DIR", help="for the tables and the plot (default: a new results/compare-N)"
    )

    benchmark = commands.add_parser("benchmark", help="score agents on a suite and write report.html")
    _add_sweep_arguments(benchmark, -1, "-1")
    benchmark.add_argument("--suite", metavar="v1|v2", help="default: the one that --out holds, or else v2")
    benchmark.add_argument(
        "--track",
        action="extend",
        type=lambda text: text.split(","),
        metavar="stationary|drifting|contextual",
        help="one or more, with commas (default: those that --out holds, or else stationary)",
    )
    benchmark.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster (needs the dask extra)"
    )

    theorems = commands.add_parser("theorems", help="hold the paper's theorems against measured regret")
    theorems.add_argument(
        "--stand-in",
        action="append",
        default=[],
        metavar="NAME=AGENT",
        help="hold another agent to the bounds of ftm, etc, ftrho or ftmtrho, as in ftm=mine.py:MyAgent",
    )
    for command in (benchmark, theorems):
        command.add_argument("--quick", action="store_true", help="fewer runs and shorter horizons")
        command.add_argument("--out", required=True, metavar="DIR", help="the folder for the results")
    return parser


def _add_sweep_arguments(command: argparse.ArgumentParser, jobs: int | None, about_jobs: str) -> None:
    command.add_argument("--agents", metavar="A,B,...", help=_AGENTS_HELP)
    command.add_argument(
        "--feedback", metavar="full|twobit", help="default: each model that an agent can play"
    )
    command.add_argument(
        "--env-id", metavar="ID", help="the env that a model was trained on, if it does not say"
    )
    command.add_argument(
        "--observation",
        metavar="statistics|summary|raw",
        help="what a policy without spaces observes on an ID for training",
    )
    command.add_argument(
        "--deterministic",
        action=argparse.BooleanOptionalAction,
        help="the mode of trained policies (default: the mode that each records, else both)",
    )
    command.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    command.add_argument(
        "--jobs",
        type=int,
        default=jobs,
        metavar="J",
        help=f"workers, or -1 for all cores (default: {about_jobs})",
    )

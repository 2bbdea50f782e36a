"""Regret curves."""

import contextlib
import io
import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib.ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from brokerage_gym.basics.files import replacing
from brokerage_gym.experiments.bounds import ANYTIME_AGENTS, paper_bound
from brokerage_gym.experiments.result import Result

TITLES = {"full": "Full feedback", "twobit": "Two-bit feedback"}
_YARDSTICK_COLOURS = {"constant": "#666666", "random": "#b0b0b0", "oracle": "#000000"}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a3b96", "#8c564b", "#a6b600")


@contextlib.contextmanager
def plot_style() -> Iterator[None]:
    # Without parse_math, a dollar sign in a user's label stays a dollar sign.
    style: Any = {
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "font.size": 9,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def as_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()


def save_png(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_bytes(as_png(figure))


def logarithmic(axes: Axes, which: str = "xy") -> None:
    """Log scales with plain tick labels, which draw several times faster than typeset ones."""
    for name in which:
        axes.set(**{f"{name}scale": "log"})
        axis = getattr(axes, f"{name}axis")
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        axis.set_minor_locator(matplotlib.ticker.NullLocator())


def colours_of(results: list[Result]) -> dict[str, str]:
    learners = [
        agent
        for agent in dict.fromkeys(result.agent for result in results)
        if agent not in _YARDSTICK_COLOURS
    ]
    return dict(zip(learners, itertools.cycle(_COLOURS))) | _YARDSTICK_COLOURS


def draw_curves(axes: Axes, results: list[Result], colours: dict[str, str], with_bounds: bool) -> None:
    """Mean regret with its 95% band. A bound is dashed, or a triangle if it holds at the end only."""
    for result in results:
        colour, rounds = colours[result.agent], result.rounds
        axes.plot(rounds, result.curves.mean(axis=0), color=colour, linewidth=1.5)
        axes.fill_between(rounds, *result.band, color=colour, alpha=0.2, linewidth=0)
        if with_bounds and (bound := paper_bound(result)) is not None:
            if result.agent in ANYTIME_AGENTS:
                marks = [*rounds[:6].tolist(), *rounds[6::4].tolist(), result.horizon]
                axes.plot(
                    marks,
                    [paper_bound(result, mark) or 0 for mark in marks],
                    "--",
                    color=colour,
                    linewidth=0.8,
                )
            else:
                axes.plot(result.horizon, bound, "v", color=colour, markersize=5)


def draw_log_curves(axes: Axes, results: list[Result], colours: dict[str, str]) -> None:
    positive = [result for result in results if result.mean > 0]
    draw_curves(axes, positive, colours, with_bounds=True)
    if positive:
        logarithmic(axes)
        axes.set_ylim(bottom=max(min(result.mean for result in positive) / 100, 1e-9))


def add_legend(axes: Axes, results: list[Result], colours: dict[str, str]) -> None:
    agents = list(dict.fromkeys(result.agent for result in results if result.mean > 0))
    lines = [Line2D([], [], color=colours[agent]) for agent in agents] + [
        Line2D([], [], color="k", ls="--", lw=0.8)
    ]
    # The leading space keeps a name that starts with an underscore in the legend.
    names = [f" {agent if len(agent) <= 36 else '…' + agent[-35:]}" for agent in agents]
    axes.legend(lines, [*names, " the paper's bound"], loc="center left", frameon=False)


def save_comparison(results: list[Result], path: Path) -> None:
    """For each feedback model, the learners on linear axes, and everyone with the bounds on log axes."""
    groups = {
        model: own for model in TITLES if (own := [result for result in results if result.feedback == model])
    }
    with plot_style():
        figure = Figure((11, 3.6 * len(groups)), layout="constrained")
        rows = figure.subplots(len(groups), 3, squeeze=False, width_ratios=[3, 3, 1.4])
        for (linear, log, key), (feedback, group) in zip(rows, groups.items(), strict=True):
            colours = colours_of(group)
            draw_curves(
                linear,
                [result for result in group if result.agent not in _YARDSTICK_COLOURS] or group,
                colours,
                False,
            )
            linear.set(
                title=f"{TITLES[feedback]}: {group[0].market[-40:]}",
                xlabel="round",
                ylabel="cumulative regret",
            )
            linear.set(xlim=(0, None), ylim=(0, None))
            draw_log_curves(log, group, colours)
            log.set(title="On log axes, with the yardsticks and bounds", xlabel="round")
            key.axis("off")
            add_legend(key, group, colours)
        save_png(figure, path)

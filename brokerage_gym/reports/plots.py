"""Regret curves."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib.ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from brokerage_gym.basics.files import replacing
from brokerage_gym.evaluation.bounds import ANYTIME_AGENTS, paper_bound
from brokerage_gym.evaluation.result import Result
from brokerage_gym.game.feedback import FEEDBACK_MODELS

YARDSTICK_COLOURS = {"constant": "#666666", "random": "#b0b0b0", "oracle": "#000000"}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a3b96", "#8c564b", "#a6b600")
_MARKERS = "osD^vPX"
_ANYTIME_BOUND: dict[str, Any] = {"linestyle": "--", "linewidth": 0.8}
_FINAL_BOUND: dict[str, Any] = {"linestyle": "", "marker": "_", "markersize": 12, "markeredgewidth": 1.5}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
Styles = dict[str, dict[str, Any]]
"""For each agent, the arguments of its line."""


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
        low, high = axis.get_view_interval()
        if high < 50 * low:
            axis.set_major_locator(matplotlib.ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(lambda value, _: _tick_label(value))
        axis.set_minor_locator(matplotlib.ticker.NullLocator())


def _tick_label(value: float) -> str:
    if 1e-3 <= value < 1e4:
        return f"{value:,g}"
    digit, power = f"{value:.0e}".split("e")
    return f"{digit}·10{str(int(power)).translate(_SUPERSCRIPTS)}".removeprefix("1·")


def styles_of(results: list[Result]) -> Styles:
    """Learners also get markers, out of step with each other, since their curves often coincide."""
    agents = dict.fromkeys(result.agent for result in results)
    learners = [agent for agent in agents if agent not in YARDSTICK_COLOURS]
    styles: Styles = {agent: {"color": colour} for agent, colour in YARDSTICK_COLOURS.items()}
    for place, agent in enumerate(learners):
        styles[agent] = {
            "color": _COLOURS[place % len(_COLOURS)],
            "marker": _MARKERS[place % len(_MARKERS)],
            "markevery": (place, max(len(learners), 2)),
            "markersize": 4.5,
        }
    return styles


def draw_curves(axes: Axes, results: list[Result], styles: Styles, with_bounds: bool) -> None:
    """Mean regret with its 95% band. A bound is dashed, or a bar if it holds at the end only."""
    for result in results:
        colour, rounds = styles[result.agent]["color"], result.rounds
        axes.plot(rounds, result.curves.mean(axis=0), linewidth=1.2, **styles[result.agent])
        axes.fill_between(rounds, *result.band, color=colour, alpha=0.2, linewidth=0)
        if with_bounds and (bound := paper_bound(result)) is not None:
            if result.algorithm in ANYTIME_AGENTS:
                marks = [*rounds[:6].tolist(), *rounds[6::4].tolist(), result.horizon]
                bounds = [paper_bound(result, mark) or 0 for mark in marks]
                axes.plot(marks, bounds, color=colour, **_ANYTIME_BOUND)
            else:
                axes.plot(result.horizon, bound, color=colour, **_FINAL_BOUND)


def draw_log_curves(
    axes: Axes, results: list[Result], styles: Styles, with_bounds: bool, first_round: int = 1
) -> None:
    positive = [result for result in results if result.mean > 0]
    draw_curves(axes, positive, styles, with_bounds)
    if positive:
        axes.set(xscale="log", yscale="log")
        start = min(result.curves[:, result.rounds >= first_round][:, 0].mean() for result in positive)
        end = min(result.mean for result in positive)
        axes.set_ylim(bottom=max(0.8 * start, end / 1000, 1e-9))
        axes.set_xlim(left=first_round if first_round > 1 else None)
        logarithmic(axes)  # Its ticks go by the limits.


def add_legend(axes: Axes, results: list[Result], styles: Styles, with_bounds: bool) -> None:
    keys = []
    for agent, is_guided in {result.agent: result.is_guided for result in results if result.mean > 0}.items():
        # The leading space keeps a name that starts with an underscore in the legend.
        name = f" {agent if len(agent) <= 36 else '…' + agent[-35:]}" + " (guided)" * is_guided
        keys.append(Line2D([], [], label=name, **styles[agent]))
        keys[-1].set_markevery(None)
    for anytime in {
        result.algorithm in ANYTIME_AGENTS
        for result in results
        if with_bounds and paper_bound(result) is not None
    }:
        style, name = (_ANYTIME_BOUND, "bound") if anytime else (_FINAL_BOUND, "bound at the end")
        keys.append(Line2D([], [], label=f" the paper's {name}", color="k", **style))
    if keys:
        axes.legend(handles=keys, loc="center left", frameon=False)


def save_comparison(results: list[Result], path: Path) -> None:
    """For each feedback model, the learners on linear axes, and everyone with the bounds on log axes."""
    groups = {
        model: [result for result in results if result.feedback == name]
        for name, model in FEEDBACK_MODELS.items()
    }
    groups = {model: group for model, group in groups.items() if group}
    with plot_style():
        figure = Figure((11, 3.6 * len(groups)), layout="constrained")
        rows = figure.subplots(len(groups), 3, squeeze=False, width_ratios=[3, 3, 1.4])
        for (linear, log, key), (model, group) in zip(rows, groups.items(), strict=True):
            styles, learners = (
                styles_of(group),
                [result for result in group if result.agent not in YARDSTICK_COLOURS],
            )
            draw_curves(linear, learners or group, styles, with_bounds=False)
            linear.set(
                title=f"{model.title}: {group[0].market[-40:]}", xlabel="round", ylabel="cumulative regret"
            )
            linear.set(xlim=(0, None), ylim=(0, None))
            draw_log_curves(log, group, styles, with_bounds=True)
            log.set(
                title="On log axes, with the yardsticks" + " and bounds" * group[0].is_stationary,
                xlabel="round",
            )
            key.axis("off")
            add_legend(key, group, styles, with_bounds=True)
        save_png(figure, path)

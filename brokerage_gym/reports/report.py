"""report.html: one self-contained page for a benchmark."""

import base64
import math
from collections.abc import Iterable, Sequence
from typing import Any

import jinja2
import matplotlib
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from brokerage_gym.evaluation.result import Result, figure_text
from brokerage_gym.game.feedback import FEEDBACK_MODELS
from brokerage_gym.reports.plots import (
    YARDSTICK_COLOURS,
    add_legend,
    as_png,
    draw_log_curves,
    plot_style,
    styles_of,
)

_PANELS_PER_ROW = 4


def render_report(benchmark: Any, manifest: dict[str, Any]) -> str:
    """The template reads the `tracks`, `scores`, `results` and `failures` of what `bg.benchmark` returns."""
    loader = jinja2.PackageLoader("brokerage_gym.reports", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.filters |= {"figure": figure_text, "shade": _shade, "curves": _curves}
    return pages.get_template("report.html.jinja").render(
        **vars(benchmark), models=FEEDBACK_MODELS, manifest=manifest
    )


def _shade(ratio: float) -> str:
    """Blue below 1 and red above. The colour saturates at 8×; the printed number never does."""
    doublings = 0.0 if math.isnan(ratio) else math.log2(min(max(ratio, 1 / 8), 8))
    return to_hex(matplotlib.colormaps["RdBu_r"](0.5 + doublings / 12))


def _curves(results: Iterable[Result], families: Sequence[str]) -> str:
    """Neither the paper's bounds nor the yardsticks are drawn: they would squeeze the learners together."""
    longest = list(results)
    longest = [result for result in longest if result.algorithm not in YARDSTICK_COLOURS] or longest
    styles, rows = styles_of(longest), len(families) // _PANELS_PER_ROW + 1
    with plot_style():
        figure = Figure((11, 2.7 * rows))
        figure.subplots_adjust(
            left=0.07, right=0.98, bottom=0.21 / rows, top=1 - 0.12 / rows, wspace=0.33, hspace=0.35
        )
        panels = list(figure.subplots(rows, _PANELS_PER_ROW).flat)
        for axes, family in zip(panels, families, strict=False):
            own = [result for result in longest if result.market == family]
            draw_log_curves(axes, own, styles, with_bounds=False, first_round=longest[0].horizon // 1000)
            axes.set_title(family)
        for axes in panels[len(families) :]:
            axes.axis("off")
        add_legend(panels[-1], longest, styles, with_bounds=False)
        figure.supxlabel("round")
        figure.supylabel("cumulative regret", x=0.005)
        return base64.b64encode(as_png(figure)).decode()

"""report.html: one self-contained page for a benchmark."""

import base64
import math
from typing import Any

import jinja2
import matplotlib
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from brokerage_gym.experiments.plots import (
    TITLES,
    add_legend,
    as_png,
    draw_log_curves,
    plot_style,
    styles_of,
)
from brokerage_gym.experiments.result import Result, figure_text
from brokerage_gym.experiments.scores import Score
from brokerage_gym.experiments.suite import Suite
from brokerage_gym.experiments.sweep import Sweep

_BASELINE_NAMES = {"full": "FTMTρ", "twobit": "the better ETC"}
_PANELS_PER_ROW = 4


def render_report(suite: Suite, scores: list[Score], sweep: Sweep, manifest: dict[str, Any]) -> str:
    sections = [
        {
            "title": title,
            "baseline": _BASELINE_NAMES[feedback],
            "scored": suite.scored[feedback],
            "scores": own,
            "curves": _curves(suite, [result for result in sweep.results if result.feedback == feedback]),
        }
        for feedback, title in TITLES.items()
        if (own := [score for score in scores if score.feedback == feedback])
    ]
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("brokerage_gym.experiments", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters |= {"figure": figure_text, "shade": _shade}
    page = pages.get_template("report.html.jinja")
    return page.render(suite=suite, sections=sections, failures=sweep.failures, manifest=manifest)


def _shade(ratio: float) -> str:
    """Blue below 1 and red above. The colour saturates at 8×; the printed number never does."""
    doublings = 0.0 if math.isnan(ratio) else math.log2(min(max(ratio, 1 / 8), 8))
    return to_hex(matplotlib.colormaps["RdBu_r"](0.5 + doublings / 12))


def _curves(suite: Suite, results: list[Result]) -> str:
    longest = [result for result in results if result.horizon == max(suite.horizons)]
    styles, rows = styles_of(longest), len(suite.families) // _PANELS_PER_ROW + 1
    with plot_style():
        figure = Figure((11, 2.5 * rows))
        figure.subplots_adjust(left=0.07, right=0.98, bottom=0.07, top=0.96, wspace=0.33, hspace=0.35)
        panels = list(figure.subplots(rows, _PANELS_PER_ROW).flat)
        for axes, family in zip(panels, suite.families, strict=False):
            draw_log_curves(axes, [result for result in longest if result.market == family], styles)
            axes.set_title(family)
        for axes in panels[len(suite.families) :]:
            axes.axis("off")
        add_legend(panels[-1], longest, styles)
        figure.supxlabel("round")
        figure.supylabel("cumulative regret", x=0.005)
        return base64.b64encode(as_png(figure)).decode()

"""The paper's Figure 1 and Theorems 1 to 9, held against measurements."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from brokerage_gym.basics.checks import one_of
from brokerage_gym.experiments.folder import open_folder
from brokerage_gym.experiments.theorems import atoms, bounded_density
from brokerage_gym.experiments.theorems.findings import FEEDBACK_OF_AGENT, Bench, Finding
from brokerage_gym.loading.entrants import load_entrants
from brokerage_gym.loading.policies import Options
from brokerage_gym.reports.plots import logarithmic, plot_style, save_png
from brokerage_gym.reports.tables import write_csv

EXPERIMENTS = (
    bounded_density.figure_1,
    bounded_density.theorem_1,
    bounded_density.theorem_2,
    bounded_density.theorem_3,
    bounded_density.theorem_4,
    bounded_density.theorem_5,
    atoms.theorem_6,
    atoms.theorem_7,
    atoms.theorem_8,
    atoms.theorem_9,
)


def check_theorems(
    out: str | os.PathLike[str], *, quick: bool = False, stand_ins: Mapping[str, Any] | None = None
) -> Iterator[Finding]:
    """Yield each finding as it is measured, and write its figure and theorems.csv to `out`.

    `stand_ins` maps the name of one of the paper's agents to an agent that is held to its bounds instead.
    """
    entrants, rows = {}, []
    for name, agent in (stand_ins or {}).items():
        feedback = FEEDBACK_OF_AGENT[one_of("agent to stand in for", name, FEEDBACK_OF_AGENT)]
        (entrants[name],) = load_entrants(agent, Options(feedback))
    settings = {"quick": quick, "stand_ins": {name: entrant.label for name, entrant in entrants.items()}}
    with open_folder(out, "theorems", settings, list(FEEDBACK_OF_AGENT), Options()) as folder:
        for experiment in EXPERIMENTS:
            finding = experiment(Bench(quick, entrants))
            _draw(finding, folder.path / f"{finding.name.lower().replace(' ', '-')}.png")
            rows.append([finding.name, finding.claim, finding.status, finding.measured])
            write_csv(folder.path / "theorems.csv", ["name", "claim", "status", "measured"], rows)
            yield finding
        folder.finish()


def _draw(finding: Finding, path: Path) -> None:
    with plot_style():
        figure = Figure((max(3.9 * len(finding.panels), 6.5), 3.4), layout="constrained")
        figure.suptitle(f"{finding.name}. {finding.claim}", fontsize=9)
        for axes, panel in zip(
            figure.subplots(1, len(finding.panels), squeeze=False)[0], finding.panels, strict=True
        ):
            colour: Any = None
            for line in panel.lines:
                shared = colour if not line.label else None
                (drawn,) = axes.plot(line.x, line.y, line.style, label=line.label, color=shared, markersize=4)
                colour = drawn.get_color()
            axes.locator_params("x", nbins=5)
            logarithmic(axes, panel.log_axes)
            axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
            if any(line.label for line in panel.lines):
                axes.legend(frameon=False, fontsize=8)
        save_png(figure, path)

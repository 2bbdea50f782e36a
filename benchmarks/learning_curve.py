"""The README's learning curve: its example for three seeds, on runs that no training or tuning used.

python benchmarks/learning_curve.py docs/figures/learning.png runs
"""

import runpy
import sys
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import brokerage_gym as bg
from brokerage_gym.evaluation.evaluate import evaluate_baseline
from brokerage_gym.reports.plots import logarithmic, plot_style, save_png
from brokerage_gym.sb3 import save_model

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "agents" / "sb3_model.py"))
TRIAL = {"runs": 1024, "seed": 2027}
POINTS = 8


def train(seed: int, folder: Path) -> np.ndarray:
    """Rows of steps and regret."""
    model, curve, measuring = EXAMPLE["new_model"](seed), [], []

    def measure(*_: object) -> bool:
        if model.num_timesteps >= len(curve) * EXAMPLE["STEPS"] / POINTS:
            start = time.process_time()
            curve.append((model.num_timesteps, bg.evaluate(model, **TRIAL).mean))
            measuring.append(time.process_time() - start)
        return True

    save_model(model, folder / "untrained.zip", deterministic=True)
    start = time.process_time()
    model.learn(EXAMPLE["STEPS"], measure)
    print(f"seed {seed}: {time.process_time() - start - sum(measuring):.0f} s of training", flush=True)
    save_model(model, folder / "model.zip", deterministic=True)
    return np.array(curve)


if __name__ == "__main__":
    curves = [train(seed, Path(sys.argv[2], f"readme-{seed}")) for seed in range(3)]
    lines = {"the better ETC": evaluate_baseline("twobit", **TRIAL).mean}
    lines |= {
        name: bg.evaluate(name, feedback="twobit", **TRIAL).mean for name in ("median", "adaptive", "learned")
    }
    with plot_style():
        figure = Figure((7.5, 3.4), layout="constrained")
        axes = figure.subplots()
        for seed, (steps, regret) in enumerate(curve.T for curve in curves):
            axes.plot(
                steps / 1e6,
                regret,
                "o-",
                color="#0072b2",
                markersize=3,
                label="" if seed else "stock PPO, three seeds",
            )
        for (name, regret), colour in zip(
            lines.items(), ("#666666", "#d55e00", "#009e73", "#7a3b96"), strict=True
        ):
            axes.axhline(regret, color=colour, linestyle="--", linewidth=1.2, label=f"{name}: {regret:.2f}")
        logarithmic(axes, "y")
        axes.set(
            xlabel="training steps (millions)",
            ylabel="regret in 1,000 rounds",
            title="Two-bit feedback, smooth markets",
        )
        axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
        save_png(figure, Path(sys.argv[1]))

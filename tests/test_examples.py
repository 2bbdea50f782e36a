"""The README's and the docs' examples, and the scripts in agents/ and train/, run as written."""

import errno
import json
import re
import runpy
import shlex
import sys

import numpy as np
import pandas as pd
import pytest
from reference import ROOT
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

import brokerage_gym as bg
from brokerage_gym.cli.arguments import build_parser
from brokerage_gym.sb3 import RegretCallback

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_script(monkeypatch, path, *arguments):
    monkeypatch.setattr(sys, "argv", [path, *map(str, arguments)])
    monkeypatch.syspath_prepend((ROOT / path).parent)
    runpy.run_path(str(ROOT / path), run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_and_links(page, tmp_path, monkeypatch):
    text, learn = page.read_text(encoding="utf-8"), OnPolicyAlgorithm.learn
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bids.csv").write_text("auction,bid\n1,20\n1,150\n2,290\n")
    rng = np.random.default_rng(0)
    sales = dict(
        zip(
            ("price", "sqft_living", "grade", "lat", "yr_built", "view"),
            rng.uniform(1, 9, (6, 60)),
            strict=True,
        )
    )
    pd.DataFrame({"month": np.arange(60) // 20, **sales}).to_csv("king-county.csv", index=False)
    pd.DataFrame({"Price": rng.uniform(10, 140, 1200)}).to_csv("brent.csv", index=False)
    # One rollout is enough to show that an example runs.
    monkeypatch.setattr(
        OnPolicyAlgorithm, "learn", lambda self, total_timesteps, *a, **k: learn(self, 1, *a, **k)
    )
    names = {"__name__": "example"}
    # A block that follows an HTML comment is for the ecosystem tests.
    for block in re.findall(r"(?<!-->\n)```python\n(.*?)```", text, re.S):
        exec(block, names)
    for command in re.findall(r"^(?:.*&& )?brokerage-gym (.*?)(?: +#.*)?$", text, re.M):
        assert build_parser().parse_args(shlex.split(command)).command
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()


@pytest.mark.parametrize(
    ("script", "arguments", "lines"),
    [
        ("paper_baselines", [], 4),
        ("my_agent", [], 2),
        ("grid_ucb", [], 2),
        ("sb3_model", [1], 2),
        ("torch_gru", ["--updates", 2, "--horizon", 20], 3),
    ],
)
def test_agent_scripts(monkeypatch, capsys, script, arguments, lines):
    run_script(monkeypatch, f"agents/{script}.py", *arguments)
    assert len(re.findall(r"regret \d", capsys.readouterr().out)) == lines


@pytest.mark.parametrize(
    ("script", "feedback"),
    [("ppo", "twobit"), ("guided_ppo", "full"), ("sac", "twobit"), ("recurrent_ppo", "full")],
)
def test_training_is_interrupted_resumed_and_compared(monkeypatch, capsys, tmp_path, script, feedback):
    command = [f"train/{script}.py", "--feedback", feedback, "--out", tmp_path, "--envs", 8, "--steps", 1600]
    command += ["--evaluations", 2, "--evaluation-runs", 2, *(["--rollout", 20] if script != "sac" else [])]
    with monkeypatch.context() as patch:

        def interrupt(self):
            raise KeyboardInterrupt

        patch.setattr(RegretCallback, "_on_training_end", interrupt)
        with pytest.raises(SystemExit, match="130"):
            run_script(patch, *command)
    assert "interrupted. The same command with --resume" in capsys.readouterr().err
    assert (tmp_path / "checkpoint.zip").exists()
    assert not (tmp_path / "model.zip").exists()
    for extra, cause in (([], "is not empty"), (["--resume", "--seed", 1], "has seed=0, not 1")):
        with pytest.raises(SystemExit):
            run_script(monkeypatch, *command, *extra)
        assert cause in capsys.readouterr().err
    run_script(monkeypatch, *command, "--resume")
    assert re.findall(r"([\d,]+) steps:", capsys.readouterr().out) == ["1,600"]
    assert json.loads((tmp_path / "settings.json").read_text())["feedback"] == feedback
    assert list(tmp_path.glob("events.out.tfevents.*"))
    for name in ("model.zip", "best.zip", *(["policy.npz"] if script == "guided_ppo" else [])):
        assert (
            bg.evaluate(tmp_path / name, horizon=5, runs=2).env_id
            == f"BrokerageRL-{feedback}-v{int(script != 'guided_ppo')}"
        )


@pytest.mark.parametrize(
    ("script", "track", "env_id"),
    [
        ("ppo", "contextual", "BrokerageContext-twobit-v0"),
        ("recurrent_ppo", "contextual", "BrokerageContext-twobit-v0"),
        ("ppo", "drifting", "BrokerageDrift-twobit-v0"),
    ],
)
def test_the_scripts_train_on_every_track(monkeypatch, capsys, cli, script, track, env_id):
    settings = ["--envs", 8, "--steps", 1, "--horizon", 20, "--evaluation-runs", 2, "--track", track]
    run_script(monkeypatch, f"train/{script}.py", *settings)
    code, out, _ = cli(*shlex.split(capsys.readouterr().out.rpartition("brokerage-gym ")[2]), "--runs", 2)
    assert (code, "median" in out) == (0, True)
    assert pd.read_csv("results/compare-1/summary.csv").env_id.dropna().tolist() == [env_id]


def test_training_seeds_share_no_market(monkeypatch, tmp_path):
    markets = []
    monkeypatch.setattr(
        RegretCallback, "_on_step", lambda self: markets.append(self.training_env.get_attr("market")) or True
    )
    for seed in (0, 1):
        settings = ["--envs", 64, "--steps", 1, "--rollout", 1, "--minibatches", 1, "--evaluation-runs", 2]
        run_script(monkeypatch, "train/ppo.py", "--seed", seed, "--out", tmp_path / str(seed), *settings)
    assert len({market for batch in markets for market in batch}) == 128


@pytest.mark.parametrize(("feedback", "most"), [("twobit", 0.25), ("full", 0.1)])
def test_the_learned_agent_learns_from_random_weights(monkeypatch, tmp_path, feedback, most):
    settings = [
        "--feedback",
        feedback,
        "--updates",
        80,
        "--episodes",
        16,
        "--evaluations",
        1,
        "--out",
        tmp_path,
    ]
    run_script(monkeypatch, "train/learned.py", *settings)
    before, after = (bg.evaluate(tmp_path / name) for name in ("untrained.npz", "policy.npz"))
    assert before.mean > 0.8 * bg.evaluate("constant", feedback=feedback).mean
    assert after.mean < most * before.mean


def test_seeds_of_a_plain_torch_policy_form_one_row(monkeypatch, cli, tmp_path):
    for seed in (0, 1):
        run_script(
            monkeypatch,
            "agents/torch_gru.py",
            "--updates",
            1,
            "--horizon",
            9,
            "--seed",
            seed,
            "--out",
            f"{seed}.pt",
        )
    game = "--env-id", "BrokerageRL-twobit-v1", "--observation", "raw", "--horizon", 9, "--deterministic"
    code, out, _ = cli("compare", *game, "--agents", f"{ROOT}/agents/torch_gru.py:load(path=*.pt)")
    assert (code, out.count("interval over 2 checkpoints")) == (0, 1)
    assert "*.pt" in cli("compare", *game, "--agents", f"{ROOT}/agents/torch_gru.py:load(path='*.pt')")[2]


def test_a_full_disk_ends_training_in_one_line(monkeypatch, capsys, tmp_path):
    def fill_up(callback):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(RegretCallback, "_on_training_start", fill_up)
    with pytest.raises(SystemExit, match="2"):
        run_script(monkeypatch, "train/ppo.py", "--out", tmp_path, "--envs", 8)
    assert "No space left on device. Mend this first" in capsys.readouterr().err

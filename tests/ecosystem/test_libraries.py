"""Heavy libraries, run for real: pip install ".[ecosystem]" && pytest -m ecosystem"""

import re
import subprocess
import sys

import pytest
from reference import ROOT

import brokerage_gym as bg

pytestmark = pytest.mark.ecosystem


def run_documented(name):
    page = (ROOT / "docs" / "libraries.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(rf"<!-- {name} -->\n```python\n(.*?)```", page, re.S)[1], names)
    return names


def test_video_recording(tmp_path, monkeypatch):
    from moviepy import VideoFileClip

    monkeypatch.chdir(tmp_path)
    run_documented("video")
    (video,) = tmp_path.glob("videos/*.mp4")
    with VideoFileClip(video) as clip:
        assert clip.size == [640, 480]
        # Not n_frames, which truncates a rounded duration.
        assert round(clip.duration * clip.fps) >= 100


def test_minari_records_episodes_that_replay(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    dataset = run_documented("minari")["dataset"]
    assert (dataset.total_episodes, dataset.total_steps) == (10, 1000)
    env, episode = dataset.recover_environment(), dataset[3]
    env.reset(seed=3)
    regrets = [env.step(action)[4]["regret"] for action in episode.actions]
    assert regrets == list(episode.infos["regret"][1:])


def test_torchrl():
    names = run_documented("torchrl")
    rollout = names["rollout"]
    assert rollout["observation"].shape == (8, 120, 56)
    assert rollout["next", "terminated"].sum() == 16
    assert rollout["next", "reward"].max() <= 0


def test_rl_zoo_trains_a_model_that_can_be_evaluated(tmp_path):
    shared = ["--algo", "ppo", "--env", "BrokerageRL-twobit-v1", "--gym-packages", "brokerage_gym"]
    train = ["-conf", str(ROOT / "train" / "zoo.yml"), "-n", "400000", "--eval-freq", "-1"]
    for module, arguments in (("train", train), ("enjoy", ["-f", "logs", "-n", "20"])):
        subprocess.run(
            [sys.executable, "-m", f"rl_zoo3.{module}", *shared, *arguments], cwd=tmp_path, check=True
        )
    (model,) = tmp_path.glob("logs/ppo/*/*.zip")
    assert bg.evaluate(model, runs=64).mean < bg.evaluate("constant", feedback="twobit", runs=64).mean

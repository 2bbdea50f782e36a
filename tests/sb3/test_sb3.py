import functools

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from reference import ALL_IDS, RunningMean
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, PPO, SAC, TD3
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecFrameStack, VecMonitor, VecNormalize

import brokerage_gym as bg
from brokerage_gym.agents import FollowTheRho, TrainedPolicy
from brokerage_gym.sb3 import OffsetPolicy, RegretCallback, export_policy, make_vec_env, save_model

TRIAL = {"horizon": 20, "runs": 4}
TWOBIT = "BrokerageRL-twobit-v0"


@pytest.mark.parametrize("env_id", ALL_IDS)
@pytest.mark.parametrize("kwargs", [{}, {"max_episode_steps": 3, "market": "gaps"}])
def test_the_adapter_equals_dummy_vec_env(env_id, kwargs):
    ours = make_vec_env(env_id, 3, seed=5, horizon=4, **kwargs)
    theirs = DummyVecEnv([lambda: Monitor(bg.RegretWrapper(gym.make(env_id, horizon=4, **kwargs)))] * 3)
    theirs.seed(ours.seed(5)[0])
    rng = np.random.default_rng(0)
    for _ in range(2):
        np.testing.assert_array_equal(ours.reset(), theirs.reset(), strict=True)
        for _ in range(13):
            actions = rng.random((3, 1), np.float32)
            (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
            for array, other in zip(arrays, expected, strict=True):
                np.testing.assert_array_equal(array, other, strict=True)
            for info, other, has_ended in zip(infos, expected_infos, arrays[2], strict=True):
                if has_ended:
                    info["episode"]["t"] = other["episode"]["t"]
                np.testing.assert_equal(info, other if has_ended else {"TimeLimit.truncated": False})
            assert len({id(info) for info in infos}) == 3
    for name in ("market", "horizon", "render_mode", "action_space"):
        assert ours.get_attr(name, [0, 2]) == theirs.get_attr(name, [0, 2])
    np.testing.assert_equal(*(envs.env_method("reset", seed=9, indices=1)[0][0] for envs in (ours, theirs)))


def test_the_adapter_renders_and_refuses_what_it_cannot_do():
    envs = make_vec_env(TWOBIT, 2, render_mode="rgb_array")
    envs.reset()
    assert envs.render().shape == (960, 640, 3)
    envs.set_attr("note", 1)
    assert envs.get_attr("note") == [1, 1]
    with pytest.raises(bg.InputError, match="fixed when the env is made"):
        envs.set_attr("horizon", 5)
    with pytest.raises(TypeError, match="horizont"):
        make_vec_env(TWOBIT, 2, horizont=5)


def with_evaluations_seeds(envs):
    VecEnv.seed(envs, bg.derive_seed(0, "evaluation"))
    return envs


@pytest.mark.parametrize(("make", "name"), [(FollowTheRho, "ftrho"), (RunningMean, "ftm")])
def test_baselines_run_in_evaluate_policy(make, name):
    envs = with_evaluations_seeds(make_vec_env("BrokerageEnv-full", 4, horizon=20, reward="regret"))
    returns, lengths = evaluate_policy(make(), envs, 8, return_episode_rewards=True)
    assert lengths == [20] * 8
    assert returns[:4] == pytest.approx(-bg.evaluate(name, **TRIAL).regret, abs=1e-5)


@pytest.mark.parametrize("native", [True, False])
def test_etc_is_told_m_in_evaluate_policy(native):
    settings = {"horizon": 20, "reward": "regret"}
    envs = DummyVecEnv([lambda: gym.make("BrokerageEnv-twobit", **settings)] * 4)
    envs = (
        with_evaluations_seeds(make_vec_env("BrokerageEnv-twobit", 4, **settings))
        if native
        else VecMonitor(with_evaluations_seeds(envs))
    )
    returns, _ = evaluate_policy(bg.make_agent("etc").attach(envs), envs, 4, return_episode_rewards=True)
    assert returns == pytest.approx(-bg.evaluate("etc", **TRIAL).regret, abs=1e-5)


def regret_by_hand(model, env_id, normalizer=None, **kwargs):
    envs = bg.VectorRegretWrapper(gym.make_vec(env_id, 4, horizon=20, **kwargs))
    (observations, _), state = envs.reset(seed=bg.derive_seed(0, "evaluation")), None
    for played in range(20):
        seen = normalizer.normalize_obs(observations) if normalizer else observations
        actions, state = model.predict(seen, state, np.full(4, played == 0), deterministic=True)
        observations, _, _, _, infos = envs.step(actions)
    return infos["cumulative_regret"].tolist()


@pytest.mark.parametrize(
    ("algorithm", "env_id", "kwargs"),
    [
        (PPO, "BrokerageEnv-full", {}),
        (A2C, "BrokerageEnv-twobit", {}),
        (SAC, "BrokerageRL-full-v0", {}),
        (TD3, TWOBIT, {}),
        (RecurrentPPO, TWOBIT, {"observation": "raw"}),
    ],
)
@pytest.mark.parametrize("normalized", [False, True])
def test_any_model_gets_what_it_was_trained_with(tmp_path, algorithm, env_id, kwargs, normalized):
    envs = make_vec_env(env_id, 2, seed=0, horizon=20, **kwargs)
    envs = VecNormalize(envs) if normalized else envs
    settings = {"buffer_size": 200} if algorithm in (SAC, TD3) else {"n_steps": 32}
    settings |= {"batch_size": 64} if algorithm in (PPO, RecurrentPPO) else {}
    model = algorithm(
        "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy", envs, seed=0, **settings
    ).learn(64)
    expected = regret_by_hand(model, env_id, envs if normalized else None, **kwargs)
    save_model(model, tmp_path / "model.zip", deterministic=True)
    for agent in (model, tmp_path / "model.zip"):
        result = bg.evaluate(agent, **TRIAL)
        assert (result.regret.tolist(), result.env_id, result.mode) == (expected, env_id, "deterministic")


def test_the_env_is_never_guessed(tmp_path):
    PPO("MlpPolicy", gym.make("BrokerageEnv-twobit")).save(tmp_path / "raw.zip")
    PPO("MlpPolicy", gym.make(TWOBIT)).save(tmp_path / "summary.zip")
    PPO("MlpPolicy", gym.make("Pendulum-v1")).save(tmp_path / "pendulum.zip")
    save_model(PPO("MlpPolicy", gym.make("BrokerageEnv-twobit")), tmp_path / "recorded.zip")
    (tmp_path / "corrupt.zip").write_bytes((tmp_path / "raw.zip").read_bytes()[:3000])
    assert bg.evaluate(tmp_path / "summary.zip", **TRIAL).env_id == TWOBIT
    assert bg.evaluate(tmp_path / "raw.zip", env_id="BrokerageEnv-twobit", **TRIAL).feedback == "twobit"
    for name, kwargs, cause in (
        ("raw", {"feedback": "twobit"}, "Give env_id"),
        ("raw", {"env_id": TWOBIT}, "does not fit"),
        ("summary", {"feedback": "full"}, "needs twobit feedback"),
        ("pendulum", {}, "does not fit any brokerage env"),
        ("recorded", {"env_id": "BrokerageEnv-full"}, "was trained on BrokerageEnv-twobit"),
        ("corrupt", {}, "not a readable"),
    ):
        with pytest.raises(bg.InputError, match=cause):
            bg.evaluate(tmp_path / f"{name}.zip", **kwargs)


def test_vecnormalize_statistics_are_found_or_asked_for(tmp_path):
    envs = VecNormalize(make_vec_env(TWOBIT, 2, seed=0))
    model = A2C("MlpPolicy", envs).learn(10, CheckpointCallback(5, str(tmp_path), save_vecnormalize=True))
    assert bg.evaluate(tmp_path / "rl_model_10_steps.zip", **TRIAL).runs == 4
    model.save(tmp_path / "bare.zip")
    with pytest.raises(bg.InputError, match="trained under VecNormalize"):
        bg.evaluate(tmp_path / "bare.zip")
    envs.save(tmp_path / "stats.pkl")
    named = bg.evaluate(f"{tmp_path}/bare.zip(vecnormalize='{tmp_path}/stats.pkl')", **TRIAL)
    assert named.mean == bg.evaluate(model, **TRIAL).mean
    envs.save(tmp_path / "vecnormalize.pkl")  # Any model could have left a file of that name.
    with pytest.raises(bg.InputError, match="Name their file with vecnormalize="):
        bg.evaluate(tmp_path / "bare.zip")
    for name in ("bare.vecnormalize.pkl", f"{TWOBIT}/vecnormalize.pkl"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        envs.save(tmp_path / name)
        assert bg.evaluate(tmp_path / "bare.zip", **TRIAL).mean == named.mean
        (tmp_path / name).unlink()


def test_a_record_lapses_when_the_model_trains_on(tmp_path):
    save_model(A2C("MlpPolicy", gym.make("BrokerageEnv-full")), tmp_path / "full.zip")
    model = A2C.load(tmp_path / "full.zip", make_vec_env("BrokerageEnv-twobit", 2)).learn(10)
    assert bg.evaluate(model, **TRIAL).feedback == "twobit"
    model.save(tmp_path / "tuned.zip")
    with pytest.raises(bg.InputError, match="Give env_id"):
        bg.evaluate(tmp_path / "tuned.zip")


def test_the_mode_applies_to_an_instance_and_leaves_it_alone():
    policy = TrainedPolicy.shipped("full")
    sampled = bg.evaluate(policy, deterministic=False, **TRIAL)
    assert (sampled.mode, policy.deterministic) == ("sampled", True)
    assert sampled.mean == bg.evaluate("ppo", feedback="full", deterministic=False, **TRIAL).mean


@pytest.mark.parametrize("env_id", ALL_IDS)
def test_an_off_policy_file_shows_whether_it_was_normalised(tmp_path, env_id):
    for name, wrap in (("plain", lambda envs: envs), ("normalised", VecNormalize)):
        SAC("MlpPolicy", wrap(make_vec_env(env_id, 1, seed=0)), buffer_size=50).learn(30).save(
            tmp_path / name
        )
    assert bg.evaluate(tmp_path / "plain.zip", env_id=env_id, **TRIAL).runs == 4
    for agent in (tmp_path / "normalised.zip", SAC.load(tmp_path / "normalised")):
        with pytest.raises(bg.InputError, match="trained under VecNormalize"):
            bg.evaluate(agent, env_id=env_id)


def test_sampling_is_seeded_recorded_and_leaves_torch_alone():
    model = PPO("MlpPolicy", make_vec_env(TWOBIT, 1))
    before = torch.get_rng_state()
    first, again, fixed = (bg.evaluate(model, deterministic=mode, **TRIAL) for mode in (False, False, None))
    assert (first.mode, fixed.mode) == ("sampled", "deterministic")
    assert first.mean == again.mean != fixed.mean
    assert torch.equal(before, torch.get_rng_state())


def test_checkpoints_form_one_row_with_an_interval_over_seeds(cli, tmp_path):
    for seed in range(3):
        save_model(
            PPO("MlpPolicy", make_vec_env(TWOBIT, 1), seed=seed), tmp_path / f"run{seed}/model.zip", True
        )
    alone = [bg.evaluate(f"run{seed}/model.zip", **TRIAL) for seed in range(3)]
    row = bg.evaluate("run*/model.zip", **TRIAL)
    assert row.curves == pytest.approx(np.mean([result.curves for result in alone], axis=0))
    assert row.checkpoint_curves[:, -1] == pytest.approx([result.mean for result in alone])
    code, out, _ = cli("compare", "--agents", "run*/model.zip,etc", "--horizon", 20, "--runs", 4)
    assert code == 0
    assert "deterministic, interval over 3 checkpoints" in out


@pytest.mark.parametrize("feedback", ["full", "twobit"])
def test_exported_arrays_agree_with_sb3s_predict(tmp_path, feedback):
    env = gym.make(f"BrokerageRL-{feedback}-v0", horizon=300)
    model = PPO(OffsetPolicy, env, seed=0)
    with np.load(TrainedPolicy.shipped_path(feedback)) as shipped:
        for depth, layer in enumerate([*model.policy.mlp_extractor.policy_net[::2], model.policy.action_net]):
            layer.load_state_dict(
                {name: torch.tensor(shipped[f"{name}_{depth}"]) for name in ("weight", "bias")}
            )
    export_policy(model, tmp_path / "policy.npz")
    agents = [
        bg.make_agent("ppo", feedback).attach(env),
        TrainedPolicy(tmp_path / "policy.npz", deterministic=True).attach(env),
    ]
    noisy, noises = TrainedPolicy(tmp_path / "policy.npz", deterministic=False).attach(env, seed=0), []
    summary, _ = env.reset(seed=0)
    for _ in range(300):
        action, raw = model.predict(summary, deterministic=True)[0], env.unwrapped.games.observe()[0]
        assert [agent.predict(raw)[0] for agent in agents] == [pytest.approx((action + 1) / 2, abs=1e-6)] * 2
        spread = model.policy.get_distribution(torch.tensor(summary[None])).distribution.stddev.item()
        noises.append((2 * noisy.predict(raw)[0] - 1 - action) / spread)
        summary = env.step(action)[0]
    assert (np.mean(noises), np.std(noises)) == pytest.approx((0, 1), abs=0.2)


def test_a_corrupt_export_is_refused(tmp_path):
    with np.load(TrainedPolicy.shipped_path("full")) as shipped:
        np.savez(tmp_path / "shape.npz", **{**shipped, "weight_1": np.zeros((64, 9000))})
    (tmp_path / "bytes.npz").write_bytes(b"PK\x03\x04 not an archive")
    for name in ("shape", "bytes", "absent"):
        with pytest.raises(bg.InputError, match="not a readable exported policy"):
            bg.evaluate(tmp_path / f"{name}.npz")


@pytest.mark.parametrize(("feedback", "guide", "most"), [("full", "ftm", 0.95), ("twobit", "adaptive", 0.98)])
def test_the_shipped_policies_beat_the_algorithm_that_guides_them(feedback, guide, most):
    """With all weights zero a policy is its guide."""
    trial = {"feedback": feedback, "market": "wide", "horizon": 300, "runs": 2000, "seed": 2}
    assert bg.evaluate("ppo", **trial).ratio_to(bg.evaluate(guide, **trial)).high < most


def test_the_callback_logs_held_out_regret_and_keeps_the_best(tmp_path):
    model = PPO("MlpPolicy", make_vec_env(TWOBIT, 2, seed=0), n_steps=32, seed=0, learning_rate=0.01)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    callback = RegretCallback(64, tmp_path / "best.zip", **TRIAL)
    model.learn(256, callback)
    steps, regrets = zip(*callback.history, strict=True)
    held_out = {"seed": bg.derive_seed(0, "validation"), **TRIAL}
    assert steps == (64, 128, 192, 256)
    assert bg.evaluate(tmp_path / "best.zip", **held_out).mean == min(regrets)
    assert callback.baseline_regret == min(
        bg.evaluate(name, **held_out).mean for name in ("etc", "etc-blind")
    )
    assert {"eval/regret", "eval/baseline_regret"} <= set(
        (tmp_path / "progress.csv").read_text().split("\n")[0].split(",")
    )


def test_a_model_without_a_mode_is_shown_in_both(cli, tmp_path):
    model = PPO("MlpPolicy", make_vec_env("BrokerageRL-twobit-v1", 1))
    model.save(tmp_path / "plain.zip"), save_model(model, tmp_path / "sampled.zip", deterministic=False)

    def rows(*options):
        cli(
            "compare",
            "--agents",
            "plain.zip,sampled.zip",
            "--horizon",
            20,
            "--runs",
            4,
            "--out",
            "out",
            *options,
        )
        return pd.read_csv("out/summary.csv")[["agent", "mode", "regret_mean"]].round(6).values.tolist()

    fixed, noisy = (
        round(bg.evaluate("plain.zip", deterministic=mode, **TRIAL).mean, 6) for mode in (None, False)
    )
    assert rows() == [
        ["plain.zip", "deterministic", fixed],
        ["plain.zip (sampled)", "sampled", noisy],
        ["sampled.zip", "sampled", noisy],
    ]
    assert [row[1:] for row in rows("--deterministic")] == [["deterministic", fixed]] * 2


@pytest.mark.parametrize("is_native", [True, False])
def test_the_callback_plays_the_market_and_horizon_of_training(is_native):
    game, callback = {"market": "gaps", "horizon": 30}, RegretCallback(runs=4)
    env = (
        make_vec_env(TWOBIT, 3, market="gaps", horizon=[10, 30, 90])
        if is_native
        else gym.make(TWOBIT, **game)
    )
    model = PPO("MlpPolicy", env, n_steps=64).learn(1, callback)
    assert (
        callback.best_regret == bg.evaluate(model, **game, runs=4, seed=bg.derive_seed(0, "validation")).mean
    )


def test_a_stack_of_frames_is_evaluated_as_the_docs_say():
    stacked = VecFrameStack(make_vec_env("BrokerageRL-twobit-v1", 1), 4)
    model, stack = (
        PPO("MlpPolicy", stacked),
        functools.partial(gym.wrappers.FrameStackObservation, stack_size=4),
    )
    with pytest.raises(bg.InputError, match=r"its wrappers make Box\(.*\(4, 56\)"):
        bg.evaluate(model, wrappers=[stack], **TRIAL)
    wrappers = [functools.partial(stack, padding_type="zero"), gym.wrappers.FlattenObservation]
    single = wrappers[1](wrappers[0](gym.make("BrokerageRL-twobit-v1")))
    np.testing.assert_array_equal(single.reset()[0], stacked.reset()[0])
    assert bg.evaluate(model, wrappers=wrappers, **TRIAL).mean > 0

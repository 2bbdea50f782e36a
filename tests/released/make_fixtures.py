"""Store what a user would with the installed release, in the current folder.

The folder 1.0.0 was made by running this with that release. test_released.py opens all of it.
"""

import json
import zipfile
from pathlib import Path

import gymnasium as gym
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.vec_env import VecNormalize

import brokerage_gym as bg
from brokerage_gym.cli import main
from brokerage_gym.sb3 import OffsetPolicy, export_policy, make_vec_env, save_model

TWO_BIT, FULL = "BrokerageRL-twobit-v0", "BrokerageRL-full-v0"
AGENTS = {
    "full": ["ftm", "ftrho", "ftmtrho", "ppo", "ppo(deterministic=False)", "oracle", "constant", "random"],
    "twobit": ["etc", "etc-blind", "adaptive", "ppo", "ppo(deterministic=False)", "constant", "random"],
}


def store_folders():
    Path("bids.csv").write_text("bid\n20\n90\n150\n150\n170\n290\n")
    small = ["--horizon", "50", "--runs", "4"]
    main(["compare", "--market", "bids.csv", "--agents", "ftm,etc,policy.npz", *small, "--out", "compare"])
    main(["compare", "--agents", "ftm,seed-*.zip", *small, "--out", "checkpoints"])
    main(["compare", "--market", "beta:2.5,4", "--agents", "ftm", *small, "--out", "beta"])
    main(["benchmark", "--quick", "--agents", "ftm", "--out", "benchmark"])


def store_models():
    def envs(env_id, **kwargs):
        return make_vec_env(env_id, 2, seed=0, horizon=20, **kwargs)

    def settings(seed=0, **policy):
        return {"n_steps": 32, "batch_size": 64, "seed": seed, "policy_kwargs": {"net_arch": [4], **policy}}

    offset = PPO(OffsetPolicy, envs(TWO_BIT), **settings(log_std_init=-1.0), learning_rate=0.01).learn(128)
    save_model(offset, "offset.zip", deterministic=True)
    export_policy(offset, "policy.npz")
    for seed in (0, 1):
        save_model(PPO("MlpPolicy", envs(FULL), **settings(seed)).learn(64), f"seed-{seed}.zip", True)
    save_model(PPO("MlpPolicy", VecNormalize(envs(FULL)), **settings()).learn(64), "normalized.zip")
    SAC("MlpPolicy", envs(FULL), buffer_size=99, seed=0, policy_kwargs={"net_arch": [4]}).learn(120).save(
        "sac"
    )
    raw = envs(TWO_BIT, observation="raw")
    save_model(RecurrentPPO("MlpLstmPolicy", raw, **settings(lstm_hidden_size=4)).learn(64), "lstm.zip", True)
    for path in Path().glob("*.zip"):
        drop_machine_details(path)


def drop_machine_details(path):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist() if name != "system_info.txt"}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


def store_specs():
    specs = [
        bg.RegretWrapper(gym.make("BrokerageEnv-twobit", market=bg.Market.beta(2, 5), horizon=9)).spec,
        gym.make(FULL, market="gaps", horizon=9).spec,
        gym.make_vec(TWO_BIT, 2, horizon=9).spec,
    ]
    Path("specs.json").write_text(json.dumps([spec.to_json() for spec in specs], indent=1))


def store_regrets():
    calls = [
        {"agent": agent, "feedback": feedback, "market": market, "horizon": horizon}
        for feedback, agents in AGENTS.items()
        for agent in agents
        for market, horizon in (("smooth", 3000), ("atoms-and-density", 300), ("beta:2,5", 30))
    ]
    calls += [
        {"agent": path.name, "horizon": 30, "deterministic": deterministic}
        for path in sorted([*Path().glob("*.zip"), Path("policy.npz")])
        for deterministic in (True, False)
    ]
    lines = [json.dumps([call, bg.evaluate(**call, runs=3, seed=5).regret.tolist()]) for call in calls]
    Path("regrets.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    store_models()
    store_folders()
    store_specs()
    store_regrets()

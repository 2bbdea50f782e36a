"""Store what a user would with the installed release, in the current folder.

Each folder beside this file was made by running it with that release. test_released.py opens them all.
"""

import json
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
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


def envs(env_id, **kwargs):
    return make_vec_env(env_id, 2, seed=0, horizon=20, **kwargs)


def settings(seed=0, **policy):
    return {"n_steps": 32, "batch_size": 64, "seed": seed, "policy_kwargs": {"net_arch": [4], **policy}}


def store_models():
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
    write_regrets(calls)


def write_regrets(calls):
    lines = [json.dumps([call, bg.evaluate(**call, runs=3, seed=5).regret.tolist()]) for call in calls]
    Path("regrets.jsonl").write_text("\n".join(lines) + "\n")


def store_what_is_new_in_2():
    from brokerage_gym.agents.learned import LEARNED_FORMAT
    from brokerage_gym.agents.parts.network import write_policy

    calls, rng = [], np.random.default_rng(0)
    for feedback in AGENTS:
        for name, market in (("RL-{}-v1", "wide"), ("Drift-{}-v0", "drift"), ("Context-{}-v0", "context")):
            model = PPO("MlpPolicy", envs(f"Brokerage{name.format(feedback)}"), 0.01, **settings()).learn(128)
            save_model(model, path := Path(f"{market}-{feedback}.zip"), deterministic=True)
            drop_machine_details(path)
            calls.append({"agent": path.name, "market": market, "horizon": 30})
        layers = [(rng.normal(0, 0.1, shape), np.zeros(shape[0])) for shape in ((4, 135), (35, 4))]
        write_policy(
            path := Path(f"learned-{feedback}.npz"), layers, format=LEARNED_FORMAT, feedback=feedback
        )
        calls.append({"agent": path.name, "horizon": 30})
    write_regrets(calls)
    path = bg.Schedule.path([0.3, 0.6], bg.Market.uniform(0, 0.2), [[0.0], [1.0]], "shuffle")
    Path("schedule.json").write_text(json.dumps(path.to_dict()))
    for folder, command in {
        "schedule": "compare --market schedule.json --agents ridge,contextual --horizon 50 --runs 4",
        "drifting": "benchmark --quick --track drifting --agents discounted --jobs 1",
    }.items():
        main([*command.split(), "--out", folder])
    for picture in ("schedule/regret.png", "drifting/report.html"):
        Path(picture).unlink()


if __name__ == "__main__" and bg.__version__ == "1.0.0":
    store_models()
    store_folders()
    store_specs()
    store_regrets()
elif __name__ == "__main__":
    store_what_is_new_in_2()

"""Time each interface beside its peer, on one core, and print a Markdown table.

pip install ".[speed]" && python benchmarks/speed.py [--only TEXT] [--bids FILE.csv]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

# Before the imports, which start thread pools. Only Linux can pin a process.
os.environ["OMP_NUM_THREADS"] = "1"
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import gymnasium as gym
import numpy as np
from jax_peer import scan_job, smooth_sampler
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv
from timing import Job, Row, measure

import brokerage_gym as bg
from brokerage_gym.envs.ids import ENV_IDS
from brokerage_gym.reports.report import render_report
from brokerage_gym.sb3 import make_vec_env

TWO_BIT = "BrokerageEnv-twobit"
NEW_AGENTS = [
    *((agent, ("twobit", "smooth")) for agent in ("median", "learned", "zooming")),
    ("zooming", ("twobit", "atoms-and-density")),
    ("learned", ("full", "smooth")),
    *((agent, ("full", "drift")) for agent in ("discounted", "tracking")),
    *((agent, ("twobit", "drift")) for agent in ("etc-restart", "tracking")),
    ("ridge", ("full", "context")),
    *((agent, ("twobit", "context")) for agent in ("median", "scouting-ridge", "contextual")),
]
RAW_IDS = ("BrokerageEnv-full", TWO_BIT)


class RunningMean(bg.Agent):
    def reset(self, horizon, rng):
        self.price, self.round = 0.5, 0

    def act(self):
        return self.price

    def observe(self, feedback):
        self.round += 1
        self.price += (sum(feedback) / 2 - self.price) / self.round


def random_actions(env, count=1000) -> list:
    env.action_space.seed(0)
    return [env.action_space.sample() for _ in range(count)]


def stepping(env: gym.Env, laps: int = 20) -> Job:
    actions = random_actions(env) * laps
    env.reset(seed=0)

    def job():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return job


def batch_stepping(envs, actions: list) -> Job:
    envs.reset()

    def job():
        for action in actions:
            envs.step(action)
        return len(actions) * envs.num_envs

    return job


def vector_stepping(envs: gym.vector.VectorEnv) -> Job:
    """1,001 steps, so that each lap has one reset of every env."""
    return batch_stepping(envs, random_actions(envs, 13) * 77)


def sb3_stepping(envs, steps: int) -> Job:
    return batch_stepping(
        envs,
        [np.array(random_actions(envs, 10 * envs.num_envs)[lap % 10 :: 10]) for lap in range(10)]
        * (steps // 10),
    )


def evaluating(agent, horizon: int, runs: int, per_round: bool = True, **kwargs) -> Job:
    return lambda: (
        bg.evaluate(agent, horizon=horizon, runs=runs, **kwargs) and (horizon * runs if per_round else 1)
    )


def running(*command: str) -> Job:
    return lambda: subprocess.run([sys.executable, *command], check=True, capture_output=True) and 1


def predicting(agent: bg.Agent) -> Job:
    env = gym.make("BrokerageEnv-full")

    def job():
        observation, _ = env.reset()
        for _ in range(1000):
            observation = env.step(agent.predict(observation)[0])[0]
        return 1000

    return job


def env_rows(cartpole: dict) -> Iterator[Row]:
    for env_id in ENV_IDS:
        is_raw = env_id in RAW_IDS
        yield Row(f"`{env_id}` step", stepping(gym.make(env_id)), **cartpole, at_least=5 if is_raw else 2)
    for env_id in RAW_IDS:
        yield Row(
            f"`{env_id}` under `RegretWrapper`",
            stepping(bg.RegretWrapper(gym.make(env_id))),
            **cartpole,
            at_least=2,
        )
    for size in (16, 256, 4096):
        peer = vector_stepping(gym.make_vec("CartPole-v1", size))
        yield Row(
            f"`make_vec`, {size:,} envs",
            vector_stepping(gym.make_vec(TWO_BIT, size)),
            "vector CartPole",
            peer,
            2,
        )
    ours = vector_stepping(gym.make_vec(TWO_BIT, 4096, market="beta:2,5"))
    for name, keeps_rollout in {"JAX scan that keeps its rollout": True, "bare JAX scan": False}.items():
        yield Row("`make_vec`, 4,096 envs, one market", ours, name, scan_job(4096, 1000, keeps_rollout), 2)
    scan = scan_job(4096, 1000, True, smooth_sampler(4096))
    ours = vector_stepping(gym.make_vec(TWO_BIT, 4096))
    yield Row(
        "`make_vec`, 4,096 envs, `smooth`", ours, "JAX scan on `smooth` that keeps its rollout", scan, 2
    )
    for market, horizon in (("wide", 100), ("drift", 1000), ("context", 1000)):
        ours = vector_stepping(gym.make_vec(TWO_BIT, 4096, market=market, horizon=horizon))
        yield Row(
            f"`make_vec`, 4,096 envs, `{market}`, horizon {horizon}", ours, "vector CartPole", peer, 0.5
        )
    for market in ("drift", "context"):
        yield Row(
            f"`{TWO_BIT}` step, `{market}`",
            stepping(gym.make(TWO_BIT, market=market)),
            **cartpole,
            at_least=3,
        )
    guided = vector_stepping(gym.make_vec("BrokerageRL-twobit-v0", 4096))
    for env_id in ("BrokerageRL-twobit-v1", "BrokerageDrift-twobit-v0", "BrokerageContext-twobit-v0"):
        ours = vector_stepping(gym.make_vec(env_id, 4096))
        yield Row(
            f"`make_vec`, 4,096 × `{env_id}`", ours, "the guided ID", guided, 3 if "RL" in env_id else None
        )
    dummy = sb3_stepping(DummyVecEnv([lambda: gym.make("CartPole-v1")] * 256), 50)
    for env_id in (TWO_BIT, "BrokerageRL-full-v1", "BrokerageRL-twobit-v1"):
        yield Row(
            f"SB3 `VecEnv`, 256 × `{env_id}`",
            sb3_stepping(make_vec_env(env_id, 256), 1000),
            "`DummyVecEnv` CartPole",
            dummy,
            20,
        )


def evaluation_rows(cartpole: dict, bids: bg.Market, bids_name: str) -> Iterator[Row]:
    for agent in ("ftm", "etc"):
        yield Row(
            f"`evaluate` {agent}, 1,024 × 10⁴", evaluating(agent, 10**4, 1024), **cartpole, at_least=100
        )
    markets = {
        "continuous": "smooth",
        "discrete": "round-numbers",
        "mixed": "atoms-and-density",
        bids_name: bids,
    }
    for agent in ("ftrho", "ftmtrho"):
        for name, market in markets.items():
            yield Row(
                f"`evaluate` {agent}, 64 × 2·10⁴, {name}",
                evaluating(agent, 20_000, 64, market=market),
                **cartpole,
                at_least=15,
            )
    for horizon, size in ((1000, "10³"), (10**4, "10⁴")):
        yield Row(
            f"`evaluate` adaptive, 256 × {size}",
            evaluating("adaptive", horizon, 256),
            **cartpole,
            at_least=30,
        )
    for agent, (feedback, market) in NEW_AGENTS:
        job = evaluating(agent, 1000, 256, feedback=feedback, market=market)
        name = f"`evaluate` {agent} ({feedback}), 256 × 10³, `{market}`"
        yield Row(name, job, **cartpole, at_least=10 if agent == "learned" else 20)


def scaling_rows() -> Iterator[Row]:
    released = [(agent, ("full", "smooth")) for agent in ("ftm", "ftrho", "ftmtrho")]
    released += [(agent, ("twobit", "smooth")) for agent in ("etc", "adaptive", "ppo", "random")]
    for agent, (feedback, market) in released + NEW_AGENTS:
        trial = {"per_round": False, "feedback": feedback, "market": market}
        long, short = (evaluating(agent, horizon, 2, **trial) for horizon in (10**6, 10**5))
        many, few = (evaluating(agent, 1000, runs, **trial) for runs in (2000, 200))
        yield Row(f"scaling: {agent} ({feedback}, `{market}`), horizon 10⁶", long, "10⁵", short, at_most=13)
        yield Row(f"scaling: {agent} ({feedback}, `{market}`), 2,000 runs", many, "200", few, at_most=13)
    for name, make in {"rows of a path": long_path, "stages of a sequence": long_sequence}.items():
        many, few = (
            lambda count=count, make=make: bg.evaluate("ftm", market=make(count), runs=2) and 1
            for count in (100, 10)
        )
        yield Row(f"scaling: ten times the {name}, made and played", many, "a tenth", few, at_most=13)


def long_path(scale: int, features: int = 5) -> bg.Schedule:
    contexts = np.random.default_rng(0).random((10**4 * scale, features))
    return bg.Schedule.path(0.3 + 0.4 * contexts.mean(axis=1), bg.Market.uniform(0, 0.4), contexts, "shuffle")


def long_sequence(scale: int) -> bg.Schedule:
    return bg.Schedule.sequence(
        [bg.Market.uniform(low, low + 0.5) for low in np.linspace(0, 0.5, 100 * scale)]
    )


def startup_rows() -> Iterator[Row]:
    peer = {"peer_name": "`import gymnasium`", "peer": running("-c", "import gymnasium"), "at_most": 1.5}
    yield Row("`import brokerage_gym`", running("-c", "import brokerage_gym"), **peer)
    yield Row("`--help`", running("-m", "brokerage_gym", "--help"), **peer)
    first_step = f"import gymnasium; e = gymnasium.make('brokerage_gym:{TWO_BIT}'); e.reset(); e.step(0.5)"
    yield Row("first step in a new process", running("-c", first_step), at_most=1.5)


def other_rows(cartpole: dict, scratch: Path) -> Iterator[Row]:
    samples = np.random.default_rng(1).lognormal(4, 0.5, 10**6)
    large = bg.Market.from_samples(samples)
    peer = {"peer_name": "vector CartPole", "peer": vector_stepping(gym.make_vec("CartPole-v1", 256))}
    yield Row("step at horizon 10", stepping(gym.make(TWO_BIT, horizon=10)), **cartpole)
    yield Row(
        "`make_vec`, 256 envs, horizon 10", vector_stepping(gym.make_vec(TWO_BIT, 256, horizon=10)), **peer
    )
    yield Row(
        "`make_vec`, 256 envs, 10⁶ samples", vector_stepping(gym.make_vec(TWO_BIT, 256, market=large)), **peer
    )
    yield Row(
        "`make_vec`, 256 envs, `VectorRegretWrapper`",
        vector_stepping(bg.VectorRegretWrapper(gym.make_vec(TWO_BIT, 256))),
        **peer,
    )
    yield Row(
        "`evaluate` ftrho, 8 × 10⁵, 10⁶ samples", evaluating("ftrho", 10**5, 8, market=large), **cartpole
    )
    yield Row("`evaluate` ftm, 1 × 10⁷", evaluating("ftm", 10**7, 1), **cartpole)
    yield Row("`evaluate` ftm, 10⁵ × 10", evaluating("ftm", 10, 10**5), **cartpole)
    yield Row(
        "`evaluate` two-bit ppo, 256 × 10³", evaluating("ppo", 1000, 256, feedback="twobit"), **cartpole
    )
    sizes = {"10⁶ rows": long_path(100), "d = 100": long_path(1, 100), "10⁴ stages": long_sequence(100)}
    for name, schedule in sizes.items():
        yield Row(
            f"`make_vec`, 256 envs, {name}",
            vector_stepping(gym.make_vec(TWO_BIT, 256, market=schedule)),
            **peer,
        )
        for agent in ("tracking", "contextual"):
            job = evaluating(agent, 1000, 64, market=schedule, feedback="twobit")
            yield Row(f"`evaluate` {agent}, 64 × 10³, {name}", job, **cartpole)
    for agent, (feedback, market) in NEW_AGENTS:
        job = evaluating(agent, 10, 10**4, feedback=feedback, market=market)
        yield Row(f"`evaluate` {agent} ({feedback}), 10⁴ × 10, `{market}`", job, **cartpole)
    model = PPO("MlpPolicy", make_vec_env("BrokerageContext-twobit-v0", 1), device="cpu")
    for name, wrappers in {"": None, " through `wrappers=`": [gym.Wrapper]}.items():
        yield Row(
            f"`evaluate` PPO{name}, 256 × 200",
            evaluating(model, 200, 256, market="context", wrappers=wrappers),
            **cartpole,
        )
    for market in ("smooth", "context"):
        yield Row(
            f"`evaluate` a Python agent, 64 × 10³, `{market}`",
            evaluating(RunningMean, 1000, 64, feedback="full", market=market),
            **cartpole,
        )
    yield Row("ftm's `predict` and a step", predicting(bg.make_agent("ftm")), **cartpole)
    yield Row("a Python agent's `predict` and a step", predicting(RunningMean()), **cartpole)

    drawn, pole = (gym.make(env_id, render_mode="rgb_array") for env_id in (TWO_BIT, "CartPole-v1"))
    stepping(drawn, laps=0), pole.reset()
    for action in random_actions(drawn, 300):
        drawn.step(action)
    frames = [lambda env=env: len([env.render() for _ in range(50)]) for env in (drawn, pole)]
    yield Row("`render`", frames[0], "CartPole's", frames[1])
    file = scratch / "bids.csv"
    file.write_text("lot,bid\n" + "".join(f"{lot},{bid:.2f}\n" for lot, bid in enumerate(samples)))
    yield Row("`Market.from_samples`, 10⁶ values", lambda: bg.Market.from_samples(samples) and 1)
    yield Row("`Market.from_csv`, 10⁶ rows", lambda: bg.Market.from_csv(file, "bid") and 1)
    suite = bg.benchmark(quick=True)
    manifest = {"settings": {"seed": 0}, "agents": [], "options": {}, "versions": {}}
    yield Row("writing report.html", lambda: render_report(suite, manifest) and 1)
    yield Row(
        "`brokerage-gym compare`",
        lambda: running("-m", "brokerage_gym", "compare", "--out", tempfile.mkdtemp(dir=scratch))(),
        at_most=10,
    )


def env_share_of_training() -> list[str]:
    envs, spent = make_vec_env("BrokerageRL-twobit-v1", 2048, seed=0), []
    model, step = (
        PPO("MlpPolicy", envs, n_steps=8, batch_size=2048, n_epochs=1, device="cpu"),
        envs.step_wait,
    )

    def timed_step():
        start, outcome = time.perf_counter(), step()
        spent.append(time.perf_counter() - start)
        return outcome

    model.learn(1)
    envs.step_wait, start = timed_step, time.perf_counter()
    model.learn(2**20)
    share = sum(spent) / (time.perf_counter() - start)
    return [
        "the env's share of PPO's time, as in the README",
        f"{share:.1%}",
        "",
        "",
        "< 15%" + " **missed**" * (share >= 0.15),
    ]


def peak_memory() -> list[str]:
    code = (
        "import brokerage_gym as bg; bg.evaluate('ftrho', horizon=10**5, runs=1000); "
        "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    )
    megabytes = int(subprocess.check_output([sys.executable, "-c", code])) / 1024
    return [
        "peak memory of ftrho, 1,000 × 10⁵",
        f"{megabytes:.0f} MB",
        "",
        "",
        "< 1 GB" + " **missed**" * (megabytes >= 1000),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the rows whose names hold this text")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--bids", type=Path, help="a CSV file with a column 'bid' (default: made-up bids)")
    arguments = parser.parse_args()
    made_up = bg.Market.from_samples(np.random.default_rng(0).gamma(5, 30, 3000).round())
    bids = (
        (bg.Market.from_csv(arguments.bids, "bid"), "real bids")
        if arguments.bids
        else (made_up, "made-up bids")
    )
    cartpole = {"peer_name": "CartPole", "peer": stepping(gym.make("CartPole-v1"))}

    def show(cells: list[str]) -> None:
        print(f"| {' | '.join(cells)} |", flush=True)

    show(["interface", "ours", "peer", "ratio", "target"])
    show(["---"] * 5)
    with tempfile.TemporaryDirectory() as scratch:
        groups = (
            env_rows(cartpole),
            evaluation_rows(cartpole, *bids),
            scaling_rows(),
            startup_rows(),
            other_rows(cartpole, Path(scratch)),
        )
        for row in (row for group in groups for row in group if arguments.only in row.name):
            show(measure(row, arguments.repeats))
    if arguments.only in "the env's share":
        show(env_share_of_training())
    if arguments.only in "peak memory" and sys.platform == "linux":
        show(peak_memory())


if __name__ == "__main__":
    main()

import gymnasium as gym
import joblib
import numpy as np
import pytest
import reference
from reference import RunningMean, on_grid, play, random_market, regret_env

import brokerage_gym as bg
from brokerage_gym import Market
from brokerage_gym.agents import ExploreThenCommit, FollowTheMean, FollowTheMeanThenRho, FollowTheRho
from brokerage_gym.agents.catalogue import BUILT_IN
from brokerage_gym.agents.explore_then_commit import tuned_exploration

BUILT_INS = [(feedback, name) for feedback, names in BUILT_IN.items() for name in names]


@pytest.mark.parametrize("kind", ["continuous", "discrete", "mixed"])
@pytest.mark.parametrize(
    ("agent", "transcription"),
    [
        (FollowTheMean(), reference.follow_the_mean),
        (FollowTheRho(), reference.follow_the_rho),
        (FollowTheMeanThenRho(), reference.follow_the_mean_then_rho),
        (ExploreThenCommit(12), lambda past: reference.explore_then_commit(past, 12)),
    ],
    ids=["ftm", "ftrho", "ftmtrho", "etc"],
)
def test_each_price_is_the_pseudocodes(agent, transcription, kind):
    rng = np.random.default_rng(6)
    for seed in range(12):
        env = gym.make(f"BrokerageEnv-{agent.feedback}", market=random_market(rng, kind)[0], horizon=40)
        prices, valuations, _ = play(agent, env, seed)
        assert prices == [on_grid(transcription(valuations[: 2 * played])) for played in range(40)]


@pytest.mark.parametrize(
    "market",
    [
        "smooth",
        "atoms-and-density",
        "four-atoms:0",
        "beta:0.05,0.05",
        Market.from_samples(np.random.default_rng(0).beta(2, 3, 3000).round(3)),
    ],
)
def test_follow_the_rho_stays_exact_on_long_histories(market):
    prices, valuations, _ = play(
        FollowTheRho(), gym.make("BrokerageEnv-full", market=market, horizon=3000), 0
    )
    for played in range(1, 3000, 3):
        past = np.sort(valuations[: 2 * played])
        sums = np.append(0, np.cumsum(past))
        up_to, below = np.searchsorted(past, past, "right"), np.searchsorted(past, past, "left")
        scores = up_to * (sums[-1] - sums[below]) - (len(past) - below) * sums[up_to]
        posted = past.astype(np.float32) == prices[played]
        assert scores[posted].max() >= scores.max() - 1e-13 * len(past) ** 2


def test_a_tie_within_a_round_does_not_make_ftmtrho_switch():
    agent = FollowTheMeanThenRho()
    agent.reset(10, np.random.default_rng(0))
    rounds = [(0.25, 0.25), (0.5, 0.875), (0.75, 0.5)]
    prices = [(agent.observe(pair), agent.act())[1] for pair in rounds]
    # After the second round FTρ would post 0.5, and after the third FTM would post 0.52.
    assert prices == [0.25, 0.46875, 0.5]


def test_ftmtrho_never_switches_on_a_bounded_density():
    trial = {"market": "uniform:0.5,0.51", "horizon": 30_000, "runs": 4}
    assert bg.evaluate("ftmtrho", **trial).regret.tolist() == bg.evaluate("ftm", **trial).regret.tolist()


def test_etcs_exploration_time():
    assert tuned_exploration(100, Market.uniform(0.1, 0.35).density_bound) == 20
    assert [tuned_exploration(1000, bound) for bound in (1, 2, np.inf, 1e4)] == [32, 45, 32, 1000]
    trial = {"market": "uniform:0.25,0.5", "horizon": 400, "runs": 4}
    for name, exploration in (("etc", 40), ("etc-blind", 20)):
        assert bg.evaluate(name, **trial).mean == bg.evaluate(ExploreThenCommit(exploration), **trial).mean


@pytest.mark.parametrize(
    ("feedback", "name"), [pair for pair in BUILT_INS if pair[1] not in ("random", "scouting-ridge")]
)
def test_predict_and_evaluate_play_alike_for_one_env_and_for_a_batch(feedback, name):
    expected = bg.evaluate(name, feedback=feedback, horizon=60, runs=3, seed=4).regret.tolist()
    seed, env_id = bg.derive_seed(4, "evaluation"), f"BrokerageEnv-{feedback}"
    env = regret_env(env_id, horizon=60)
    agent = bg.make_agent(name, feedback).attach(env)
    assert [play(agent, env, seed + run)[2]["cumulative_regret"] for run in range(3)] == expected
    envs = bg.VectorRegretWrapper(gym.make_vec(env_id, 3, horizon=60))
    agent.attach(envs)
    observations, _ = envs.reset(seed=seed)
    for _ in range(60):
        observations, _, _, _, infos = envs.step(agent.predict(observations)[0])
    assert infos["cumulative_regret"].tolist() == expected


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("make", [FollowTheRho, RunningMean])
def test_agents_start_afresh_in_each_episode(make, mode):
    envs, agent, state = (
        gym.make_vec("BrokerageEnv-full", 2, horizon=[5, 1200], autoreset_mode=mode),
        make(),
        None,
    )
    observations, _ = envs.reset(seed=0)
    pasts, transcription = (
        [[], []],
        reference.follow_the_rho if make is FollowTheRho else reference.follow_the_mean,
    )
    for _ in range(25):
        actions, state = agent.predict(observations, state)
        for past, observation, action in zip(pasts, observations, actions, strict=True):
            past[:] = [*past, *observation[:2]] if observation[3] else []
            if observation[3] < 1:
                assert action[0] == pytest.approx(transcription(past))
        observations = envs.step(actions)[0]


def test_predict_learns_the_horizon_or_says_that_it_cannot():
    class Clock(bg.Agent):
        def reset(self, horizon, rng):
            self.horizon, self.rounds = horizon, 0

        def act(self):
            return self.rounds / self.horizon

        def observe(self, feedback):
            self.rounds += 1

    env = gym.make("BrokerageEnv-twobit", horizon=4)
    assert play(Clock(), env, 0)[0] == [0, 0.25, 0.5, 0.75]
    with pytest.raises(bg.InputError, match="attach"):
        play(bg.make_agent("etc-blind"), env, 0)
    with pytest.raises(bg.InputError, match="attach"):
        play(bg.make_agent("etc"), env, 0)


def test_the_wrong_feedback_is_refused():
    with pytest.raises(bg.InputError, match="ftm needs full feedback"):
        bg.evaluate("ftm", feedback="twobit")
    with pytest.raises(bg.InputError, match="needs twobit feedback"):
        bg.evaluate(ExploreThenCommit(5), feedback="full")
    with pytest.raises(bg.InputError, match="needs full feedback"):
        FollowTheMean().attach(gym.make("BrokerageEnv-twobit"))
    with pytest.raises(bg.InputError, match="needs twobit feedback"):
        play(ExploreThenCommit(5), gym.make("BrokerageEnv-full"), 0)
    with pytest.raises(bg.InputError, match="BrokerageEnv IDs"):
        play(FollowTheMean(), gym.make("BrokerageRL-full-v0", observation="raw"), 0)


def test_skipped_or_altered_observations_are_refused():
    agent = FollowTheRho()
    with pytest.raises(bg.InputError, match="from the reset on"):
        agent.predict(np.array([0.1, 0.2, 0.5, 0.5]))
    agent.predict(np.zeros(4))
    with pytest.raises(bg.InputError, match="unchanged"):
        agent.predict(np.array([np.nan, 0.2, 0.5, 0.001]))


def test_a_subclass_of_a_built_in_agent_is_not_bypassed():
    class Stubborn(FollowTheMean):
        def act(self):
            return 0.0

    assert bg.evaluate(Stubborn(), market="uniform", horizon=8, runs=2).mean == 2


DEGENERATE = [
    Market.discrete([0.4], [1]),
    Market.discrete([0], [1]),
    Market.discrete([0, 1], [0.5, 0.5]),
    Market.spike(1e4, 1),
    "uniform:0.3,0.3001",
]


@pytest.mark.parametrize(("feedback", "name"), BUILT_INS)
def test_degenerate_games_work(feedback, name):
    for market in DEGENERATE:
        for horizon in (1, 2, 3000):
            result = bg.evaluate(name, feedback=feedback, market=market, horizon=horizon, runs=1)
            assert 0 <= result.mean <= horizon * bg.resolve_market(market).optimal_gain + 1e-9
            assert np.isnan(result.interval).all()


@pytest.mark.parametrize("make", [FollowTheMean, FollowTheRho, lambda: bg.make_agent("ftmtrho")])
@pytest.mark.parametrize("horizon", [2, 10, 1000])
def test_bits_are_not_taken_for_valuations(make, horizon):
    with pytest.raises(bg.InputError, match=r"needs full feedback.*attach"):
        play(make(), gym.make("BrokerageEnv-twobit", horizon=horizon), 0)


def test_valuations_of_zero_and_one_are_not_taken_for_bits():
    for seed in range(20):
        prices, valuations, _ = play(
            FollowTheMean(), gym.make("BrokerageEnv-full", market="needle", horizon=30), seed
        )
        assert prices[-1] == on_grid(np.mean(valuations[:-2]))
    env = gym.make("BrokerageEnv-full", market=Market.discrete([0, 1], [0.5, 0.5]), horizon=30)
    assert len(play(FollowTheMean().attach(env), env, 0)[0]) == 30


@pytest.mark.parametrize("make", [FollowTheRho, RunningMean, lambda: bg.make_agent("ppo", "full")])
def test_an_agent_can_be_stored_in_mid_episode(tmp_path, make):
    env, agent = gym.make("BrokerageEnv-full"), make()
    agent.predict(env.reset(seed=0)[0])
    joblib.dump(agent, tmp_path / "agent")
    twin, observation = joblib.load(tmp_path / "agent", mmap_mode="r"), env.step(0.5)[0]
    assert twin.predict(observation)[0] == agent.predict(observation)[0] != 0.5

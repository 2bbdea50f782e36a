import json

import gymnasium as gym
import numpy as np
import pytest
from reference import ROOT, RunningMean

import brokerage_gym as bg
from brokerage_gym.agents import ExploreThenCommit
from brokerage_gym.evaluation.bounds import paper_bound

EXPECTED = json.loads((ROOT / "tests" / "exact_values.json").read_text())["expected_regret_on_uniform"]


@pytest.mark.parametrize("case", EXPECTED)
def test_expected_regret_on_the_uniform_market(case):
    name, horizon, *exploration = (part.split()[-1] for part in case.split(","))
    agent = ExploreThenCommit(int(exploration[0])) if exploration else name
    regret = bg.evaluate(agent, market="uniform", horizon=int(horizon), runs=3000).regret
    assert abs(regret.mean() - EXPECTED[case]) < 3.5 * regret.std() / np.sqrt(3000)


def test_intervals_cover_the_truth_about_95_times_in_100():
    intervals = [bg.evaluate("etc", market="uniform", runs=100, seed=seed).interval for seed in range(200)]
    truth = EXPECTED["etc, horizon 1000, exploration 32"]
    assert 175 <= sum(low <= truth <= high for low, high in intervals) <= 198


def test_curves_are_cumulative_regret_at_log_spaced_rounds():
    result = bg.evaluate("constant(price=0.25)", feedback="full", market="uniform", horizon=5_000_000, runs=2)
    assert (result.rounds[0], result.rounds[-1]) == (1, 5_000_000)
    assert len(result.rounds) < 80
    assert result.curves.tolist() == [(0.0625 * result.rounds).tolist()] * 2


@pytest.mark.parametrize("agent", ["ftrho", "random", "ppo", RunningMean])
@pytest.mark.parametrize("market", ["smooth", "gaps"])
def test_a_run_does_not_depend_on_how_many_go_with_it(agent, market):
    few, more, most = (
        bg.evaluate(agent, feedback="full", market=market, horizon=12, runs=runs) for runs in (3, 1030, 1100)
    )
    assert few.regret.tolist() == most.regret[:3].tolist()
    assert more.regret.tolist() == most.regret[:1030].tolist()
    assert len(set(most.realized_regret)) > 500


def test_every_kind_of_agent_meets_the_same_runs():
    class BatchMean:
        def predict(self, observations, state=None, episode_start=None, deterministic=False):
            total, rounds = (
                (0, 0) if state is None else (state[0] + observations[:, :2].sum(axis=1), state[1] + 1)
            )
            return (total / (2 * rounds) if rounds else np.full(len(observations), 0.5)), (total, rounds)

    trial = {"horizon": 50, "runs": 8, "env_id": "BrokerageEnv-full"}
    expected = bg.evaluate("ftm", **trial).curves
    for agent in (RunningMean(), RunningMean, lambda: RunningMean(), BatchMean()):
        assert bg.evaluate(agent, **trial).curves == pytest.approx(expected, abs=1e-6)


def test_no_two_seeds_share_a_run_and_evaluation_does_not_replay_training():
    bounds = [bg.evaluate("ftm", horizon=1, runs=200, seed=seed).density_bounds for seed in (0, 1)]
    for seed in (0, bg.derive_seed(0), bg.derive_seed(1)):
        envs = gym.make_vec("BrokerageEnv-full", 200)
        envs.reset(seed=seed)
        bounds.append([market.density_bound for market in envs.markets])
    assert len(np.unique(bounds)) == 1000


@pytest.mark.parametrize("needs", [(), ("density_bound",), ("market",), ("gain",)])
def test_an_agent_is_told_what_it_declares_and_nothing_else(needs):
    seen = []

    class Spy(bg.Agent):
        def act(self):
            return 0.5

        def observe(self, *arguments):
            seen.append((arguments, set(vars(self))))

    Spy.needs = needs
    result = bg.evaluate(Spy, feedback="twobit", market="four-atoms", horizon=30, runs=2)
    assert result.needs == needs
    for ((first, second), *gain), attributes in seen:
        assert {first, second} <= {0, 1}
        assert attributes == set(needs) - {"gain"}
        assert [value > 0 for value in gain] == [first != second] * ("gain" in needs)


def test_an_agent_cannot_carry_a_market_from_run_to_run():
    class Hoarder(RunningMean):
        def __init__(self):
            super().reset(0, None)

        def reset(self, horizon, rng):
            pass

    trial = {"feedback": "full", "market": "beta:2,5", "horizon": 20, "runs": 5}
    assert (
        bg.evaluate(Hoarder(), **trial).regret.tolist() == bg.evaluate(RunningMean, **trial).regret.tolist()
    )


def test_clipped_prices_are_reported():
    class Wild(RunningMean):
        def act(self):
            return 1.5 if self.round % 4 == 0 else 1

    assert bg.evaluate(Wild, feedback="full", horizon=8, runs=3).clipped == 0.25


def test_the_papers_bounds():
    def bound(agent, market):
        return paper_bound(bg.evaluate(agent, market=market, horizon=101, runs=2))

    assert bound("ftm", "uniform:0,0.25") == bound("ftmtrho", "uniform:0,0.25") == pytest.approx(6.10517)
    assert bound("etc", "uniform:0,0.25") == pytest.approx(42.6995)
    assert bound("etc-blind", "uniform") == pytest.approx(20.1694, abs=1e-4)
    assert (bound("ftrho", "needle"), bound("ftmtrho", "needle")) == pytest.approx(
        (269.763, 305.047), abs=1e-3
    )
    assert bound("ftm", "needle") is bound("etc", "needle") is bound("adaptive", "uniform") is None


def posting(price):
    return type("Odd", (bg.Agent,), {"act": lambda self: price})


@pytest.mark.parametrize(
    ("agent", "kwargs", "cause"),
    [
        ("ftn", {}, "Did you mean 'ftm'"),
        ("ftm", {"runs": 0}, "runs must be between"),
        ("ftm", {"runs": 10**9}, "runs must be between"),
        ("ftm", {"horizon": 2.5}, "integer"),
        ("ftm", {"seed": -1}, "seed"),
        ("ftm", {"feedback": "two-bit"}, "Did you mean 'twobit'"),
        ("ftm", {"env_id": "BrokerageEnv-ful"}, "Did you mean 'BrokerageEnv-full'"),
        ("ftrho", {"horizon": 10**9}, "GiB"),
        ("oracle", {}, "give feedback"),
        ("ppo", {}, "give feedback"),
        ("etc(explore=3)", {}, r"takes \(exploration, blind\)"),
        ("etc(3)", {}, "by name"),
        ("absent.py:Agent", {}, "no agent file"),
        (42, {}, "must subclass"),
        (posting(np.nan), {"feedback": "full"}, r"Odd.act\(\) returned nan"),
        (posting([0.1, 0.2]), {"feedback": "full"}, "one price"),
        (posting(None), {"feedback": "full"}, "returned None"),
    ],
)
def test_bad_calls_are_refused(agent, kwargs, cause):
    with pytest.raises(bg.InputError, match=cause):
        bg.evaluate(agent, **kwargs)


def test_an_override_of_predict_is_not_bypassed():
    class Zero(bg.agents.FollowTheMean):
        def predict(self, observation, *arguments, **options):
            return np.zeros(1), None

    with pytest.raises(bg.InputError, match=r"bypass Zero\.predict"):
        bg.evaluate(Zero)


def test_different_agents_are_not_averaged():
    with pytest.raises(bg.InputError, match="ftm\\+ftrho are different agents"):
        bg.evaluate(["ftm", "ftrho"])


def test_a_misspelt_observe_is_refused():
    class Deaf(bg.Agent):
        def act(self):
            return 0.5

        def obsreve(self, feedback):
            pass

    with pytest.raises(bg.InputError, match=r"obsreve\(\) but not observe"):
        bg.evaluate(Deaf, feedback="full")


def test_the_papers_bound_goes_by_the_algorithm_and_not_the_label():
    def bound(agent):
        return paper_bound(bg.evaluate(agent, market="uniform", horizon=101, runs=2))

    assert bound(bg.agents.FollowTheMean()) == bound(bg.agents.FollowTheMean) == bound("ftm") > 0
    assert (
        bound(ExploreThenCommit(blind=True)) == bound("etc(blind=True)") == bound("etc-blind") != bound("etc")
    )
    assert bound(type("ftm", (RunningMean,), {"feedback": "full"})) is bound(ExploreThenCommit(1)) is None

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import brokerage_gym as bg
from brokerage_gym.experiments.suite import V2

PINNED_BASELINES = [
    0.244935,
    2.814143,
    9.433245,
    19.232707,
    2.198336,
    21.119544,
    18.13413,
    5.560365,
    15.524904,
    0.452098,
    12.020358,
    2.537335,
]
MEDIANS = [f"median(step={step})" for step in (0.1, 0.2, 0.4, 0.8)]


def cell_ratios(folder, agent, feedback, baselines):
    runs = pd.read_csv(folder / "runs.csv").query("feedback == @feedback")
    means = runs.pivot_table("regret", ["market", "horizon"], "agent")
    return (means[agent] / means[list(baselines)].min(axis=1)).dropna()


def test_suite_v2_is_pinned():
    atoms = ("round-numbers", "atoms-and-density", "four-atoms", "needle")
    drifting_median = "median(least_step=auto)"
    assert [
        (track.track, track.families, track.baselines["full"], track.baselines["twobit"]) for track in V2
    ] == [
        (
            "stationary",
            ("far-cluster", "lopsided", "skewed", "high-density", "many-modes", "gaps", *atoms),
            ("ftmtrho",),
            ("etc", "etc-blind"),
        ),
        (
            "drifting",
            ("level-switches", "random-walk", "shape-switches", "trend", "season"),
            ("ftm", "discounted"),
            ("etc-restart", "median", drifting_median),
        ),
        (
            "contextual",
            ("linear-2", "linear-5", "linear-20", "irrelevant", "nonlinear"),
            ("ftm", "ridge"),
            ("scouting-ridge", "median"),
        ),
    ]
    for track in V2:
        assert (track.horizons, track.runs, track.floor) == ((1000, 10_000, 100_000), 128, 0.01)
        assert set(track.scored.values()) == {track.families} == {tuple(track.abilities)}
    # The baselines' tuned defaults are part of the suite.
    found = [
        bg.evaluate(name, feedback=feedback, market=track.families[0], runs=4).mean
        for track in V2
        for feedback, names in track.baselines.items()
        for name in names
    ]
    assert found == pytest.approx(PINNED_BASELINES, abs=1e-5)


def test_no_median_constant_or_random_price_reaches_etc():
    trial = {"feedback": "twobit", "runs": 16}
    regrets = {
        agent: np.log(
            [
                bg.evaluate(agent, market=family, horizon=rounds, **trial).mean
                for family in V2[0].families
                for rounds in V2[0].horizons
            ]
        ).mean()
        for agent in ("etc", "median", *MEDIANS, "constant", "random")
    }
    assert min(regrets, key=regrets.get) == "etc"


@pytest.mark.parametrize("suite", ["v1", "v2"])
def test_one_memorised_family_is_marked_and_does_not_win_v2(tmp_path, suite):
    class Memory(bg.Agent):
        needs = ("market",)  # It stands in for a table of the answers.

        def reset(self, horizon, rng):
            is_needle = self.market.atoms.max() > 0.33 > len(self.market.knots) / 10
            self.price = self.market.optimal_price if is_needle else 0.9

        def act(self):
            return self.price

    outcome = bg.benchmark([Memory], tmp_path, suite=suite, quick=True, feedback="full")
    score = next(score for score in outcome.scores if score.agent == "Memory")
    assert {family for family, _ in score.below_floor} == {"needle"}
    assert "†</td>" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert pd.read_csv(tmp_path / "scores.csv").query("below_floor").family.tolist() == ["needle"] * 2
    ratios = cell_ratios(tmp_path, "Memory", "full", ["ftmtrho"])
    if suite == "v1":
        assert score.overall.value == 0
    else:
        assert 1 < score.overall.value == pytest.approx(np.exp(np.log(ratios.clip(0.01)).mean()))


def test_tracks_have_their_own_rankings_horizons_abilities_and_paired_leads(tmp_path):
    agents = {"twin": "tracking", "tracking": "tracking", "constant": "constant"}
    outcome = bg.benchmark(agents, tmp_path, track=["contextual", "drifting"], quick=True, feedback="twobit")
    ranked = {
        track: [own for own in outcome.scores if own.track == track] for track in ("drifting", "contextual")
    }
    assert {own.agent for own in ranked["contextual"]} == {*agents, "scouting-ridge", "median"}
    first, second, *_, last = ranked["drifting"]
    assert (asdict(first.lead), first.is_clearly_ahead) == ({"value": 1, "low": 1, "high": 1}, False)
    assert second.lead.value == pytest.approx(second.overall.value / ranked["drifting"][2].overall.value)
    assert (second.is_clearly_ahead, last.lead) == (True, None)
    logs = np.log(
        cell_ratios(tmp_path, "twin", "twobit", V2[1].baselines["twobit"]).loc[list(V2[1].families)]
    )
    assert first.by_horizon[1000].value == pytest.approx(np.exp(logs.xs(1000, level="horizon").mean()))
    assert first.by_ability["precision"].value == pytest.approx(np.exp(logs.loc[["trend", "season"]].mean()))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("too close to tell", "forgetting", "contextual markets"))


def test_a_folder_keeps_its_suite_and_its_tracks(cli, tmp_path):
    command = ("benchmark", "--quick", "--agents", "ftm", "--jobs", 1, "--out")
    assert "T=10,000" in cli(*command, "new")[1]
    assert json.loads((tmp_path / "new/run.json").read_text())["settings"]["suite"] == "v2-quick"
    for folder, options, title in (
        ("old", ("--suite", "v1"), "v1-quick"),
        ("moving", ("--track", "drifting"), "drifting"),
    ):
        cli(*command, folder, *options)
        code, out, _ = cli(*command, folder)
        assert (code, title in out, "Reused" in out) == (0, True, True)
    assert "Reused" in cli(*command, "new", "--track", "stationary,contextual")[1]
    for arguments, cause in (
        (("moving", "--suite", "v1"), "holds results with suite 'v2-quick'"),
        (("old", "--suite", "v2"), "holds results with suite 'v1-quick'"),
        (("moving", "--track", "contextual"), "holds results with track ['drifting']"),
        (("none", "--suite", "v1", "--track", "drifting"), "unknown track of suite v1"),
        (("none", "--suite", "v3"), "unknown suite"),
    ):
        code, _, errors = cli(*command, *arguments)
        assert (code, cause in errors) == (2, True)


def test_compare_reads_a_schedule_from_a_file_and_enters_its_lineup(cli, tmp_path):
    schedule = bg.Schedule.sequence([bg.Market.uniform(0, 0.5), bg.Market.uniform(0.5, 1)])
    (tmp_path / "steps.json").write_text(json.dumps(schedule.to_dict()), encoding="utf-8-sig")
    code, out, _ = cli("compare", "--market", "steps.json", "--runs", 2, "--jobs", 1, "--out", "out")
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert (code, "Schedule of 2 markets" in out, summary.paper_bound.isna().all()) == (0, True, True)
    assert {"tracking", "discounted", "etc-restart"} < set(summary.agent)
    assert summary.query("agent == 'ftm'").regret_mean.item() == pytest.approx(
        bg.evaluate("ftm", market=schedule, runs=2).mean
    )
    (tmp_path / "steps.json").write_text("[1, 2]")
    assert "steps.json: the JSON of a market must be an object" in cli("compare", "--market", "steps.json")[2]

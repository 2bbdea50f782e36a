import json
import pickle

import numpy as np
import pytest
from reference import ROOT, gain_over_pairs, on_grid, random_market
from scipy import integrate, stats

import brokerage_gym as bg
from brokerage_gym import Market
from brokerage_gym.markets import PRIORS

EXACT = json.loads((ROOT / "tests" / "exact_values.json").read_text())
KINDS = ["continuous", "discrete", "mixed"]


@pytest.mark.parametrize("source", EXACT["markets"])
def test_exact_values(source):
    market, exact = eval(source), EXACT["markets"][source]
    assert market.mean == pytest.approx(exact["mean"], abs=1e-6)
    assert market.optimal_gain == pytest.approx(exact["optimal_gain"], abs=1e-6)
    assert market.expected_gain(EXACT["prices"]) == pytest.approx(exact["expected_gain"], abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_rho_and_its_optimum_match_a_sum_over_trading_pairs(kind):
    rng = np.random.default_rng(1)
    for _ in range(25):
        market, pieces = random_market(rng, kind)
        prices = [on_grid(price) for price in [*np.arange(13) / 12, *rng.random(12), market.optimal_price]]
        expected = [gain_over_pairs(price, pieces) for price in prices]
        assert market.expected_gain(prices) == pytest.approx(expected, abs=1e-12)
        assert market.optimal_gain == pytest.approx(max(expected), abs=1e-12)
        assert market.optimal_price == on_grid(market.optimal_price)


@pytest.mark.parametrize("kind", KINDS)
def test_samples_follow_the_pieces(kind):
    rng = np.random.default_rng(2)
    for _ in range(15):
        market, pieces = random_market(rng, kind)
        samples = market.sample(rng, 100_000)
        for point in [on_grid(point) for point in np.arange(25) / 24]:
            cdf = sum(
                m * (point >= a if a == b else np.clip((point - a) / (b - a), 0, 1)) for a, b, m in pieces
            )
            assert np.mean(samples <= point) == pytest.approx(cdf, abs=0.007)


def test_a_large_market_samples_each_atom_as_often_as_it_should():
    rng = np.random.default_rng(3)
    probabilities = rng.dirichlet(np.ones(1024) * 2)
    samples = Market.discrete(np.arange(1024) / 1024, probabilities).sample(rng, 2_000_000)
    counts = np.bincount((samples * 1024).astype(int), minlength=1024)
    assert stats.chisquare(counts, probabilities * len(samples)).pvalue > 1e-3


@pytest.mark.parametrize(
    "frozen",
    [
        stats.beta(2, 5),
        stats.beta(0.5, 0.5),
        stats.beta(0.2, 3),
        stats.norm(0.4, 0.001),
        stats.norm(-1, 0.1),
        stats.expon(0.2, 0.5),
    ],
)
def test_from_scipy_is_within_a_millionth(frozen):
    market, total = Market.from_scipy(frozen), frozen.sf(0) - frozen.sf(1)

    def above(point):
        return (frozen.sf(point) - frozen.sf(1)) / total

    def area(low, high):
        breaks = [point for point in (0.01, 0.1, 0.2, 0.39, 0.4, 0.41) if low < point < high]
        return integrate.quad(above, low, high, points=breaks or None, limit=200)[0]

    for price in map(on_grid, [1e-4, 0.01, 0.3, 0.4003, 0.77, 0.9999, market.mean]):
        exact = 2 * (1 - above(price)) * area(price, 1) + 2 * above(price) * (price - area(0, price))
        assert market.expected_gain(price) == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize(
    "shape",
    [
        *np.exp(np.random.default_rng(0).uniform(-2, 4.6, (30, 2))),
        (199, 0.5),
        (0.5, 199),
        (900, 40),
        (0.005, 2),
    ],
)
def test_a_beta_market_has_the_knots_and_the_cdf_of_scipys(shape):
    market, frozen = Market.beta(*shape), stats.beta(*shape)
    np.testing.assert_array_equal(market.knots, Market.from_scipy(frozen).knots)
    below = np.cumsum(market.densities * np.diff(market.knots))
    np.testing.assert_allclose(below, frozen.cdf(market.knots[1:]), rtol=0, atol=1e-12)


def test_density_bounds():
    assert Market.uniform(0.25, 0.75).density_bound == pytest.approx(2)
    assert Market.beta(2, 5).density_bound == pytest.approx(2.4576, rel=1e-4)
    assert Market.spike(1e4, 0.5).density_bound == pytest.approx(1e4)
    unbounded = [
        Market.beta(0.5, 0.5),
        Market.needle(0.4),
        Market.mixture([Market.beta(0.5, 2), Market.uniform()], [0.1, 0.9]),
    ]
    assert [market.density_bound for market in unbounded] == [np.inf] * 3


@pytest.mark.parametrize(
    ("values", "limits", "expected"),
    [
        ([0.2, 0.5], {}, (0, 1)),
        ([20, 50], {}, (0, 50)),
        ([-10, 30], {}, (-10, 30)),
        ([20, 50], {"low": 10, "high": 90}, (10, 90)),
    ],
)
def test_the_range_of_samples(values, limits, expected):
    market = Market.from_samples(values, **limits)
    assert market.value_range == expected
    assert market.to_units(market.mean) == pytest.approx(np.mean(values))


def test_every_form_of_a_market_gives_the_same_market():
    beta = Market.beta(2, 5)
    as_dict = {"kind": "beta", "parameters": {"a": 2, "b": 5}}
    assert [bg.resolve_market(spec) for spec in (beta, "beta:2,5", as_dict, json.dumps(as_dict))] == [
        beta
    ] * 4
    assert bg.resolve_market("four-atoms:0.1") == Market.four_atoms(0.1)
    mixture = {"kind": "mixture", "parameters": {"markets": [as_dict, "needle:0.3"], "weights": [0.5, 0.5]}}
    assert bg.resolve_market(mixture) == Market.mixture([beta, Market.needle(0.3)], [0.5, 0.5])


@pytest.mark.parametrize("name", ["smooth", "atoms-and-density", "spike", "round-numbers"])
def test_markets_survive_json_and_pickle(name):
    market, prices = PRIORS[name](np.random.default_rng(4)), np.arange(41) / 40
    restored = bg.resolve_market(json.loads(json.dumps(market.to_dict())))
    assert restored.expected_gain(prices) == pytest.approx(market.expected_gain(prices), abs=1e-12)
    assert pickle.loads(pickle.dumps(market)) == market


def test_the_default_prior_is_varied():
    rng = np.random.default_rng(5)
    markets = [PRIORS["smooth"](rng) for _ in range(2000)]
    means, bounds = [market.mean for market in markets], [market.density_bound for market in markets]
    assert np.quantile(means, 0.03) < 0.2 < 0.8 < np.quantile(means, 0.97)
    assert min(bounds) < 1.2 < 15 < max(bounds) < 22


PINNED = {
    "smooth": (0.5283128677, 0.1515757402, 0.1156562996),
    "skewed": (0.4739220907, 0.1161462562, 0.0659081634),
    "many-modes": (0.514685174, 0.2012528346, 0.1777880826),
    "gaps": (0.4965049448, 0.1926337962, 0.177365268),
    "far-cluster": (0.4824218053, 0.0868812494, 0.0772174648),
    "high-density": (0.466690432, 0.0054997012, 0.0),
    "round-numbers": (0.5175745069, 0.1542724239, 0.1047235857),
    "atoms-and-density": (0.4930534779, 0.0782063121, 0.0427365102),
    "spike": (0.5005093027, 0.2452256989, 0.239388838),
    "four-atoms": (0.4977637031, 0.38198474, 0.3297639385),
    "needle": (0.4842278554, 0.4444444444, 0.3228185703),
    "lopsided": (0.5029339656, 0.1228808221, 0.0711421921),
}


def test_the_held_out_priors_are_pinned():
    assert list(PINNED) == ["smooth", *bg.TEST_PRIORS]
    for name, figures in PINNED.items():
        rng = np.random.default_rng(0)
        markets = [PRIORS[name](rng) for _ in range(50)]
        found = np.mean(
            [[market.mean, market.optimal_gain, market.expected_gain(0.4)] for market in markets], axis=0
        )
        assert found == pytest.approx(figures, abs=1e-9), name


def nested(depth):
    spec = {"kind": "uniform"}
    for _ in range(depth):
        spec = {"kind": "mixture", "parameters": {"markets": [spec], "weights": [1]}}
    return spec


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Market.discrete([0.1, 0.2], [0.5, 0.6]), "sum to 1, not 1.1"),
        (lambda: Market.discrete([0.1, np.nan], [0.5, 0.5]), r"values\[1\] must be a finite"),
        (lambda: Market.discrete([0.1, 1.5], [0.5, 0.5]), r"values\[1\] must lie in \[0, 1\]"),
        (lambda: Market.discrete([0.1], [0.5, 0.5]), "1 values but 2 probabilities"),
        (lambda: Market.discrete([0.1, 0.2], [1.5, -0.5]), r"probabilities\[1\]"),
        (lambda: Market.discrete(["a"], [1]), "numeric"),
        (lambda: Market.piecewise([0, 0.5, 1], [1, 2]), "integrate to 1"),
        (lambda: Market.piecewise([0, 0.5, 0.5, 1], [1, 1, 1]), "strictly increasing"),
        (lambda: Market.uniform(0.5, 0.5), "low must be below high"),
        (lambda: Market.beta(0, 1), "positive"),
        (lambda: Market.spike(4, 1.75), "epsilon"),
        (lambda: Market.from_samples([]), "non-empty"),
        (lambda: Market.from_samples([1, 9], high=5), "outside the range"),
        (lambda: Market.from_samples(range(10**12)), "the limit is"),
        (lambda: Market.from_scipy(stats.poisson(2)), "continuous"),
        (lambda: Market.from_scipy(stats.uniform(3, 1)), "no mass"),
        (lambda: Market.from_knots([0, 1 / 3, 1], [0, 1, 0], [0, 0]), "float32"),
        (lambda: Market(np.ones(20)), "class method"),
        (lambda: Market.uniform().expected_gain([np.nan]), "finite"),
        (lambda: bg.resolve_market("smoth"), "Did you mean 'smooth'"),
        (lambda: bg.resolve_market("beta:2"), r"takes \(a, b\)"),
        (lambda: bg.resolve_market({"kind": "beta", "a": 1}), "a market dict looks like"),
        (lambda: bg.resolve_market(nested(2000)), "nested 16 deep"),
        (lambda: bg.resolve_market(0.5), "must be a Market"),
    ],
)
def test_bad_markets_are_refused(make, cause):
    with pytest.raises(bg.InputError, match=cause):
        make()


def test_one_negative_value_is_a_market():
    market = Market.from_samples([-5, -5])
    assert market.to_units(market.optimal_price) == -5


@pytest.mark.parametrize("kind", KINDS)
def test_the_cdf_sums_the_pieces(kind):
    rng = np.random.default_rng(7)
    for _ in range(25):
        market, pieces = random_market(rng, kind)
        prices = [-1, -1e-9, *np.arange(13) / 12, *rng.random(12), 2]
        expected = [
            sum(m * (point >= a if a == b else np.clip((point - a) / (b - a), 0, 1)) for a, b, m in pieces)
            for point in map(on_grid, prices)
        ]
        assert market.cdf(prices) == pytest.approx(expected, abs=1e-12)
    assert Market.needle(1 / 3).cdf(1 / 3) == pytest.approx(2 / 3)


def slow_wide(rng):
    if rng.random() < 0.3:
        return PRIORS["smooth"](rng)
    count = rng.choice([1, 1, 2, 2, 2, 3, 4, 6])
    centres, weights = rng.uniform(0.02, 0.98, (count, 1)), np.exp(rng.uniform(-4, 0, count))
    widths = np.exp(rng.uniform(np.log(0.004), np.log(0.4)) + rng.normal(0, 0.5, (count, 1)))
    skews, powers = np.exp(rng.normal(0, 0.5, (count, 1))), 2 ** rng.uniform(-0.3, 3, (count, 1))
    offsets = np.linspace(-1, 1, 25) * 8 ** (1 / powers)
    edges = np.unique(
        np.clip(np.append(centres + widths * offsets * skews ** np.sign(offsets), [0, 1]).round(6), 0, 1)
    )
    distances = (edges[:-1] + edges[1:]) / 2 - centres
    exponents = np.abs(distances / widths / skews ** np.sign(distances)) ** powers
    bumps = np.where(exponents < 8, np.exp(-np.minimum(exponents, 8)), 0.0)
    return Market.piecewise(edges, (weights / (bumps @ np.diff(edges))) @ bumps / weights.sum())


def test_the_compiled_wide_prior_has_the_distribution_of_its_plain_form():
    rng = np.random.default_rng(1)
    fast, slow = (
        [
            (market.mean, market.optimal_gain, market.density_bound, len(market.knots))
            for market in map(prior, [rng] * 3000)
        ]
        for prior in (PRIORS["wide"], slow_wide)
    )
    assert stats.ks_2samp(fast, slow).pvalue.min() > 0.005

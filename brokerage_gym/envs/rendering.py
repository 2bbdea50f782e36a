"""A frame of one game: the market, ρ and its optimum, the recent prices and the last trade."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from brokerage_gym.basics.arrays import Array
from brokerage_gym.basics.checks import InputError, one_of
from brokerage_gym.game.games import Games
from brokerage_gym.markets import Market

RENDER_METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30}
SHOWN_PRICES = 200

_WIDTH, _HEIGHT, _LEFT, _RIGHT = 640, 480, 30, 610
_PLOT_TOP, _AXIS, _TRADE_ROW, _HISTORY_TOP, _HISTORY_BOTTOM = 60, 250, 292, 330, 470
_INK, _NO_TRADE, _DENSITY, _ATOM = "#222", "#aaa", "#9ecae1", "#4292c6"
_GAIN, _OPTIMUM, _PRICE = "#08519c", "#1a9850", "#d95f02"


def check_render_mode(render_mode: str | None) -> str | None:
    if render_mode == "human":
        raise InputError(
            'for a window, use gym.make(..., render_mode="human"), or make the env with '
            'render_mode="rgb_array" and wrap it in Gymnasium\'s HumanRendering'
        )
    modes = [*RENDER_METADATA["render_modes"], "human"]
    return None if render_mode is None else one_of("render_mode", render_mode, modes)


def draw_frame(games: Games, slot: int, posted: Sequence[float]) -> Array:
    from PIL import ImageDraw

    game = games.records[slot]
    last = int(game["played"]) - 1
    image = _backdrop(games.market(slot, max(last, 0)), bool(game["moves"])).copy()
    pen = ImageDraw.Draw(image)
    title = f"round {game['played']} of {game['horizon']}"
    if game["played"]:
        gain, price = games.last_gain(slot), _x(game["price"])
        title += f"    price {game['price']:.3f}    " + (f"gain {gain:.3f}" if gain else "no gain")
        ends = sorted([_x(game["first"]), _x(game["second"])])
        pen.line([(end, _TRADE_ROW) for end in ends], _OPTIMUM if gain else _NO_TRADE, 5)
        for end in ends:
            pen.ellipse([end - 5, _TRADE_ROW - 5, end + 5, _TRADE_ROW + 5], _INK)
        pen.line([(price, _PLOT_TOP), (price, _TRADE_ROW + 10)], _PRICE, 2)
    for age, old_price in enumerate(reversed(posted)):
        x, y = _x(old_price), _HISTORY_TOP + age * (_HISTORY_BOTTOM - _HISTORY_TOP) / SHOWN_PRICES
        pen.rectangle([x - 1, y - 1, x + 1, y + 1], _PRICE)
        if game["moves"]:
            x = _x(games.best_price(slot, last - age))
            pen.rectangle([x - 1, y - 1, x + 1, y + 1], _OPTIMUM)
    pen.text((_LEFT, 8), title, _INK, _font())
    return np.array(image)


def _x(price: Any) -> Any:
    return _LEFT + price * (_RIGHT - _LEFT)


@functools.cache
def _font() -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(14)


@functools.lru_cache(maxsize=16)
def _backdrop(market: Market, moves: bool) -> Any:
    """The part of the frame that stays the same while the market does."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    pen = ImageDraw.Draw(image)
    pixels, height = np.linspace(0, 1, _RIGHT - _LEFT + 1), _AXIS - _PLOT_TOP
    knots = market.knots
    spread = np.diff(np.interp(pixels, knots, np.append(0, np.cumsum(market.densities * np.diff(knots)))))
    atoms = np.histogram(knots, pixels, weights=market.atoms)[0]
    for masses, colour, width in ((spread, _DENSITY, 1), (atoms, _ATOM, 3)):
        for pixel in np.flatnonzero(masses > 1e-12).tolist():
            top = _AXIS - 0.9 * height * masses[pixel] / masses.max()
            pen.line([(_LEFT + pixel, _AXIS), (_LEFT + pixel, top)], colour, width)
    prices = np.sort(np.append(pixels, market.optimal_price))
    gains = market.expected_gain(prices) / max(market.optimal_gain, 1e-12)
    pen.line(list(zip(_x(prices), _AXIS - height * gains, strict=True)), _GAIN, 2)
    best = _x(market.optimal_price)
    pen.line([(best, _PLOT_TOP), (best, _AXIS if moves else _HISTORY_BOTTOM)], _OPTIMUM)
    pen.line([(_LEFT, _AXIS), (_RIGHT, _AXIS)], _INK)
    for tick in np.linspace(0, 1, 5):
        pen.text((_x(tick), _AXIS + 4), f"{tick:g}", _INK, _font(), anchor="ma")
    legend = {"valuations": _ATOM, "expected gain": _GAIN, "optimal price": _OPTIMUM, "posted price": _PRICE}
    for place, (label, colour) in enumerate(legend.items()):
        pen.text((_LEFT + 150 * place, 32), label, colour, _font())
    pen.text((_LEFT, _TRADE_ROW - 24), "last traders", _INK, _font())
    pen.text((_LEFT, _HISTORY_TOP - 22), "recent prices, newest on top", _INK, _font())
    return image

import gc
import os
import subprocess
import sys

import numba
import numpy as np
import pytest

import brokerage_gym as bg
from brokerage_gym.agents import ConstantPrice
from brokerage_gym.basics.jit import compiled, inlined, subroutine


@inlined
def entry(values, index):
    return values[index]


@subroutine
def ends(values):
    return entry(values, 0) + entry(values, np.int32(len(values) - 1))


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def test_subroutines_serve_python_our_kernels_and_plain_numba_in_any_order():
    values = np.array([1.0, 10.0, 100.0])
    for compiler in (numba.njit, compiled, numba.njit):
        assert compiler(lambda values: ends(values) + ends(values[1:]))(values) == 211.0
    assert ends(values) == 101.0


def test_the_bounds_check_reaches_into_subroutines(monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    with pytest.raises(IndexError):
        compiled(lambda values: entry(values[:2], 2))(np.zeros(3, np.int16))
    monkeypatch.undo()
    numba.config.reload_config()


def test_a_failed_compilation_names_its_cause_and_leaves_the_collector_on():
    with pytest.raises(numba.TypingError, match="getitem"):
        compiled(lambda number: entry(number, 0))(1.0)
    assert gc.isenabled()


def test_a_kernel_that_calls_a_kernel_is_refused():
    inner = compiled(lambda number: number + 1)
    with pytest.raises(TypeError, match="only Python can call"):
        numba.njit(lambda number: inner(number))(1)


def test_an_algorithm_from_outside_the_package_is_never_cached(tmp_path):
    class Low(ConstantPrice):
        algorithm = ConstantPrice.algorithm._replace(choose=inlined(lambda state, turn: 0.25))

    assert bg.evaluate(Low(), feedback="full", market="uniform", runs=1).mean == pytest.approx(62.5)
    assert not list(tmp_path.rglob("*price_rounds*"))


def test_without_the_compiler_the_error_names_the_variable():
    program = [sys.executable, "-c", "import brokerage_gym as bg; bg.Market.beta(2, 5)"]
    ran = subprocess.run(
        program, env={**os.environ, "NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert "unset NUMBA_DISABLE_JIT" in ran.stderr


def test_a_callers_fastmath_does_not_reach_later_callers():
    lost = inlined(lambda small: (small + 1e20) - 1e20)
    assert numba.njit(fastmath=True)(lambda small: lost(small))(1.0) == 1.0
    assert compiled(lambda small: lost(small))(1.0) == 0.0

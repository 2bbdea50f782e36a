import gc

import numba
import numpy as np
import pytest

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

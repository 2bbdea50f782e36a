"""Where cells are played: in this process, in local workers or on a Dask cluster."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import threading
import traceback
from collections.abc import Iterator
from concurrent import futures
from dataclasses import dataclass
from typing import Any

from joblib.externals import loky

from brokerage_gym.basics.checks import InputError, require_extra, whole_number
from brokerage_gym.evaluation.agent_runner import Progress
from brokerage_gym.evaluation.result import Result
from brokerage_gym.evaluation.trial import Trial
from brokerage_gym.loading.entrants import Entrant
from brokerage_gym.loading.freezing import freeze
from brokerage_gym.loading.imports import OwnImports

MAX_JOBS = 1024
_PATIENCE = 60  # seconds for which a cluster may have lost all its workers
_THREAD = threading.local()


@dataclass(frozen=True, eq=False)
class Cell:
    entrant: Entrant
    trial: Trial


@dataclass(frozen=True)
class Failure:
    agent: str
    message: str
    is_bad_input: bool = False

    @classmethod
    def of(cls, agent: str, where: str, error: BaseException) -> "Failure":
        if isinstance(error, InputError):
            return cls(agent, f"{agent} failed {where}: {error}", is_bad_input=True)
        file, line, *_ = traceback.extract_tb(error.__traceback__)[-1]
        return cls(agent, f"{agent} failed {where}: {type(error).__name__}: {error} ({file}, line {line})")


Outcomes = Iterator[tuple[Cell, Result | Failure]]


class Workers(contextlib.ExitStack):
    """Local workers are started anew, since old ones would keep their modules, folder and environment."""

    def __init__(self, jobs: int, scheduler: str | None = None) -> None:
        super().__init__()
        self._jobs = jobs if jobs == -1 else whole_number("jobs (or -1 for all cores)", jobs, 1, MAX_JOBS)
        self._scheduler = scheduler
        self._pool: Any = None
        self._cluster: Any = None
        self._deaths: tuple[type[Exception], ...] = (futures.BrokenExecutor,)
        if scheduler is not None:
            require_extra("distributed", "dask")

    def play(self, cells: list[Cell], progress: Progress | None = None) -> Outcomes:
        """Yield outcomes as they come. An entrant that cannot be pickled is played in this process."""
        entrants = {cell.entrant for cell in cells if self._jobs != 1 or self._scheduler}
        frozen, failed = {entrant: freeze(entrant) for entrant in entrants}, set[Entrant]()
        yield from self._play_in_pool([cell for cell in cells if frozen.get(cell.entrant)], frozen)
        for cell in cells:
            if not frozen.get(cell.entrant) and cell.entrant not in failed:
                yield cell, (outcome := _play(cell.entrant, cell.trial, progress))
                if isinstance(outcome, Failure):
                    failed.add(cell.entrant)

    def _play_in_pool(self, cells: list[Cell], frozen: dict[Entrant, Any]) -> Outcomes:
        left = dict.fromkeys(cells)
        try:
            waiting = {self._submit(frozen[cell.entrant], cell.trial, os.getcwd()): cell for cell in cells}
            while waiting:
                done = futures.wait(waiting, _PATIENCE, futures.FIRST_COMPLETED).done
                if not done and self._cluster is not None:
                    self._cluster.wait_for_workers(1, timeout=_PATIENCE)
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    yield waiting[future], future.result()
                    del left[waiting.pop(future)]
        except self._deaths:
            self.close()
            self._pool, suspects = None, list(dict.fromkeys(cell.entrant for cell in left))
            if len(suspects) == 1:
                label = suspects[0].label
                yield (
                    next(iter(left)),
                    Failure(label, f"{label} failed: its worker died or ran out of memory"),
                )
                return
            # A dead worker does not say whose fault it was, so the entrants go on one at a time.
            for entrant in suspects:
                yield from self._play_in_pool([cell for cell in left if cell.entrant is entrant], frozen)

    def _submit(self, *arguments: Any) -> Any:
        if self._pool is None and self._scheduler is not None:
            self._pool = self._connect(self._scheduler)
        elif self._pool is None:
            self._pool = _new_pool(self._jobs)
            self.callback(self._pool.shutdown, kill_workers=True)
        return self._pool.submit(_play_frozen if self._scheduler is None else _play_in_child, *arguments)

    def _connect(self, address: str) -> Any:
        import distributed

        client = self.enter_context(distributed.Client(address, set_as_default=False))
        # A cluster that has no workers yet may be waiting for them in a queue.
        self._cluster = client if client.nthreads() else None
        self._deaths = (futures.BrokenExecutor, distributed.KilledWorker)
        return client.get_executor(pure=False)


def _new_pool(jobs: int) -> Any:
    jobs = loky.cpu_count() if jobs == -1 else jobs
    threads = os.environ.get("OMP_NUM_THREADS", str(max(loky.cpu_count() // jobs, 1)))
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    return loky.ProcessPoolExecutor(jobs, timeout=_PATIENCE, env={"OMP_NUM_THREADS": threads}, **deaf)


def _play_in_child(*arguments: Any) -> Any:
    """Each thread of a Dask worker plays in a process of its own, so no agent can kill the worker."""
    multiprocessing.current_process().daemon = False  # A daemon may have no children.
    _THREAD.pool = getattr(_THREAD, "pool", None) or _new_pool(1)
    try:
        return _THREAD.pool.submit(_play_frozen, *arguments).result()
    except futures.BrokenExecutor:
        _THREAD.pool = None
        raise futures.BrokenExecutor from None


def _play_frozen(entrant: bytes, trial: Trial, folder: str) -> Result | Failure:
    if os.path.isdir(folder):
        os.chdir(folder)
    with OwnImports().active():
        return _play(pickle.loads(entrant), trial, None)


def _play(entrant: Entrant, trial: Trial, progress: Progress | None) -> Result | Failure:
    try:
        return trial.play(entrant, progress)
    except (Exception, SystemExit) as error:  # One agent must not take the others down.
        where = f"on {trial.label} ({entrant.feedback}, horizon {trial.horizon:,})"
        return Failure.of(entrant.label, where, error)

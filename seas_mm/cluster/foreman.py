"""The process that talks to Ray: it keeps a worker in every place, and hands out the tasks.

It is a process of its own because Ray takes over its signals, ends it when a cluster's head is
lost, and reads its settings only once. It also outlives a killed committer, to clear up.
"""

import math
import os
import pickle
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import ray
from ray._private.state import available_resources_per_node
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from seas_mm.cluster import actor, messages, starting
from seas_mm.cluster.board import Board
from seas_mm.cluster.messages import Recipe, Setup, Task
from seas_mm.cluster.places import Place, free_among, places_on
from seas_mm.errors import InputError

_ROUND_SECONDS = 0.5
_PATIENCE = 120.0  # seconds for a worker to start, before a busy cluster is suspected
_MAX_FALSE_STARTS = 3
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
# Rows come back within the reply. The object store is slower, and may spill them to a disk.
_DIRECT = {"RAY_max_direct_call_object_size": str(8 << 20)}


class Foreman:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._sending = connection, threading.Lock()
        self._setup: Setup = connection.recv()
        self._board, self._release = Board(), actor.release()
        self._recipe: Recipe | None = None
        self._places: list[Place] = []
        self._given_up: set[Place] = set()
        # Until when the worker of each place that is in use is counted on.
        self._counted_on: dict[Place, float] = {}

    def run(self) -> None:
        self._in_thread(self._listen)
        self._reporting(self._manage)
        threading.Event().wait()  # the committer reads why, and then hangs up

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while message := self._connection.recv():
                if isinstance(message, Recipe):
                    self._recipe = message
                else:
                    self._board.post(message)
        _clear_up(self._setup.scratch)

    def _manage(self) -> None:
        options, device, scratch = self._setup
        starting.join(options.address) if options.address else starting.start_local(Path(scratch))
        ray.cloudpickle.register_pickle_by_value(actor)
        self._actor: Any = ray.remote(actor.SeasWorker)
        on_gpus = device == "cuda" or (device is None and "GPU" in ray.cluster_resources())
        model, staffed, began = None, 0, math.inf
        while True:
            nodes = [node for node in ray.nodes() if node["Alive"]]
            places = places_on(nodes, on_gpus, options.cores)
            self._places = [place for place in places if place not in self._given_up]
            if not self._places:
                raise InputError(_why_no_room(bool(staffed), on_gpus, options.cores))
            if staffed != (staffed := len(self._places[: options.workers])):
                self._send(messages.Staffed(staffed))
            if self._recipe:  # it comes with the first task, so nothing is loaded for nothing
                if model is None:
                    model, began = ray.put(Path(self._recipe.file).read_bytes()), time.monotonic()
                    Path(self._recipe.file).unlink()
                self._fill(staffed - len(self._counted_on), model)
            if math.inf in self._counted_on.copy().values():
                began = math.inf
            elif time.monotonic() > began + _PATIENCE:
                began = math.inf
                self._send(messages.Note("No worker has started yet. Is the Ray cluster busy?"))
            self._name_unseen()
            time.sleep(_ROUND_SECONDS)

    def _fill(self, count: int, model: Any) -> None:
        if count > 0:
            vacant = [place for place in self._places if place not in self._counted_on]
            for place in free_among(vacant, available_resources_per_node())[:count]:
                self._counted_on[place] = time.monotonic() + _PATIENCE
                self._in_thread(self._keep_filled, place, model)

    def _keep_filled(self, place: Place, model: Any) -> None:
        """Replace the place's worker when it dies, until its node is gone or none lasts there."""
        false_starts = 0
        while place in self._places and place not in self._given_up:
            self._counted_on[place] = time.monotonic() + _PATIENCE
            worker, false_starts = self._hired(place), false_starts + 1
            if not ray.wait([worker.__ray_ready__.remote()], timeout=_PATIENCE)[0]:
                ray.kill(worker)  # another job has taken the place meanwhile
                break
            with suppress(RayError):
                batch_size = self._load(worker, place, model)
                self._counted_on[place] = math.inf
                while place in self._places:
                    if tasks := self._board.take(place.node, batch_size, timeout=5):
                        tasks = self._accepted(worker, place, tasks)
                        false_starts = 0
                        self._read(worker, tasks)
            ray.kill(worker)
            if false_starts >= _MAX_FALSE_STARTS:
                self._given_up.add(place)
                self._send(messages.Note(f"A worker on {place.host} keeps dying, and is left out."))
        del self._counted_on[place]

    def _hired(self, place: Place) -> Any:
        return self._actor.options(
            num_cpus=place.cores,
            num_gpus=place.gpus,
            scheduling_strategy=NodeAffinitySchedulingStrategy(place.node, soft=False),
            runtime_env={"env_vars": dict.fromkeys(_THREADS, str(max(place.cores, 1))) | _DIRECT},
        ).remote()

    def _load(self, worker: Any, place: Place, model: Any) -> int:
        imports, device = list(self._setup.options.imports), "cuda" if place.gpus else "cpu"
        recipe = pickle.dumps(self._recipe)
        answer = ray.get(worker.load.remote(self._release, imports, recipe, model, device))
        if isinstance(answer, str):
            raise InputError(f"the worker on {place.host} cannot start: {answer}")
        return answer

    def _accepted(self, worker: Any, place: Place, tasks: list[Task]) -> list[Task]:
        """Return the tasks whose files the worker has. The others are left to other nodes."""
        try:
            sizes = ray.get(worker.look.remote([task.job for task in tasks]))
        except RayError:  # it died before it decoded anything, so no file is to blame
            self._board.put_back(tasks)
            raise
        for task, size in zip(tasks, sizes, strict=True):
            if why := size if isinstance(size, str) else _longer_than_here(task, size):
                task.refusals[place.node] = f"on {place.host}: {why}"
        accepted = [task for task in tasks if place.node not in task.refusals]
        if len(accepted) < len(tasks):
            self._board.put_back([task for task in tasks if place.node in task.refusals])
            self._name_unseen()
        return accepted

    def _read(self, worker: Any, tasks: list[Task]) -> None:
        ids = [task.id for task in tasks]
        try:
            ray.get(worker.begin.remote(ids))
            while ids:
                batches, notes, ended = ray.get(worker.read.remote())
                ids = [id for id in ids if id not in ended]
                for message in [*map(messages.Note, notes), messages.Read(batches)]:
                    self._send(message)
        except RayError:
            self._send(messages.Lost(ids))
            raise

    def _name_unseen(self) -> None:
        now = time.monotonic()
        nodes = {place.node for place, until in self._counted_on.copy().items() if until > now}
        for task in self._board.take_refused(nodes):
            self._send(messages.Unseen(task.id, min(task.refusals.values())))

    def _send(self, message: object) -> None:
        """Waits while the committer is behind."""
        with self._sending, suppress(OSError):  # it has hung up, which ``_listen`` sees too
            self._connection.send(message)

    def _in_thread(self, work: Callable[..., None], *args: Any) -> None:
        threading.Thread(target=self._reporting, args=(work, *args), daemon=True).start()

    def _reporting(self, work: Callable[..., None], *args: Any) -> None:
        try:
            work(*args)
        except InputError as error:
            self._send(messages.Failed(str(error)))
        except Exception as error:
            self._send(messages.Failed(f"Ray has failed ({type(error).__name__}: {error})"))


def _longer_than_here(task: Task, size: int) -> str | None:
    """A file may grow after it is hashed, but a worker cannot have more of it than the driver."""
    with suppress(OSError):
        if size <= task.size or size <= Path(task.path).stat().st_size:
            return None
    return messages.OTHER_CONTENT


def _why_no_room(had_room: bool, on_gpus: bool, cores: int | None) -> str:
    if had_room:
        return "all of Ray's workers are lost; what they read is kept, and a later run goes on"
    needs = ["a GPU"] * on_gpus + [f"{cores} cores"] * bool(cores)
    return f"Ray has no machine with {' and '.join(needs) or 'a core'} for a worker"


def _clear_up(scratch: str) -> NoReturn:
    """End what was started here. On a joined cluster, actors end with this process."""
    import psutil  # Ray brings it

    try:
        for child in psutil.Process().children():  # so that they start no more
            with suppress(psutil.Error):
                child.suspend()
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
        shutil.rmtree(scratch, ignore_errors=True)
    finally:
        os._exit(0)


if __name__ == "__main__":
    Foreman(Connection(int(sys.argv[1]))).run()

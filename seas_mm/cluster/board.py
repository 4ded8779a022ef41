"""The tasks that wait for a worker."""

import threading
from collections.abc import Iterable, Set

from seas_mm.cluster.messages import Task


class Board:
    """Hands out the oldest task that a node has not refused. Any thread may call it."""

    def __init__(self) -> None:
        self._tasks: list[Task] = []
        self._changed = threading.Condition()

    def post(self, task: Task) -> None:
        with self._changed:
            self._tasks.append(task)
            self._changed.notify_all()

    def put_back(self, tasks: Iterable[Task]) -> None:
        with self._changed:
            self._tasks[:0] = tasks
            self._changed.notify_all()

    def take(self, node: str, most: int, timeout: float) -> list[Task]:
        """Return one task, or up to ``most`` light ones, or none after ``timeout`` seconds."""
        with self._changed:
            found = self._changed.wait_for(
                lambda: [task for task in self._tasks if node not in task.refusals], timeout
            )
            is_light = found and found[0].is_light
            return self._remove([t for t in found if t.is_light][:most] if is_light else found[:1])

    def take_refused(self, nodes: Set[str]) -> list[Task]:
        """Return the tasks that all of these nodes have refused."""
        with self._changed:
            return self._remove([t for t in self._tasks if nodes and nodes <= t.refusals.keys()])

    def _remove(self, tasks: list[Task]) -> list[Task]:
        ids = {task.id for task in tasks}
        self._tasks = [task for task in self._tasks if task.id not in ids]
        return tasks

"""Divide a cluster's machines among workers."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

_WORKER_BYTES = 2e9


class Place(NamedTuple):
    """Room for the ``number``-th worker of a node. Messages call the node by its ``host``."""

    number: int
    node: str
    host: str
    cores: int
    gpus: int


def places_on(nodes: Iterable[Mapping[str, Any]], on_gpus: bool, cores: int | None) -> list[Place]:
    """Return the places on some of ``ray.nodes()``, taking the nodes in turn."""
    places = []
    for node in nodes:
        has = node["Resources"]
        cpus, gpus = int(has.get("CPU", 0)), int(has.get("GPU", 0))
        if on_gpus:
            share = cores or cpus // max(gpus, 1)
            count = min(gpus, cpus // share) if share else gpus
        else:
            fitting = max(int(has.get("memory", 0) // _WORKER_BYTES), 1)
            share = cores or max(math.ceil(cpus / fitting), 1)
            count = cpus // share
        id, host = node["NodeID"], node["NodeManagerAddress"]
        places += [Place(number, id, host, share, int(on_gpus)) for number in range(count)]
    return sorted(places)


def free_among(
    places: Iterable[Place], available: Mapping[str, Mapping[str, float]]
) -> list[Place]:
    """Return those that fit into what other jobs have left of each node."""
    left, free = {node: Counter(has) for node, has in available.items()}, []
    for place in places:
        needs = Counter(CPU=place.cores, GPU=place.gpus)
        if needs <= left.get(place.node, Counter()):
            left[place.node] -= needs
            free.append(place)
    return free

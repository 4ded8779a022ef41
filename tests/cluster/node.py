"""Run one Ray node of one core on loopback: a head, or one that joins the address given."""

import sys
from pathlib import Path

import ray
from ray._private.node import Node
from ray._private.parameter import RayParams

from seas_mm.cluster import starting

if __name__ == "__main__":
    scratch, *address = sys.argv[1:]
    if address:
        starting.leave_out_services()
        node = Node(RayParams(gcs_address=address[0], num_cpus=1, resources=starting.NO_TPUS))
        print(node.gcs_address, flush=True)
    else:
        starting.start_local(Path(scratch))
        print(ray.get_runtime_context().gcs_address, flush=True)
    sys.stdin.read()

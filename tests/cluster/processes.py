"""What Linux tells of the processes that a test has started."""

import ipaddress
import time
from contextlib import suppress
from pathlib import Path


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.05)
    return found


def _status(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return ["Z", "0"]


def is_running(pid):
    return _status(pid)[0] != "Z"


def family_of(pid):
    """Return a process and all that it has started."""
    parents = {int(p.name): int(_status(p.name)[1]) for p in Path("/proc").glob("[0-9]*")}
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family


def command_of(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
    return ""


def addresses_of(pids):
    """Return the local address of each of their TCP and UDP sockets, listening or connected."""
    own, found = set(), []
    for pid in pids:
        for link in Path(f"/proc/{pid}/fd").glob("*"):
            with suppress(OSError):
                own.add(str(link.readlink()))
    for table in Path("/proc/net").glob("[tu][cd]p*"):
        for fields in map(str.split, table.read_text().splitlines()[1:]):
            if f"socket:[{fields[9]}]" in own:
                raw = bytes.fromhex(fields[1].partition(":")[0])
                words = (raw[start : start + 4][::-1] for start in range(0, len(raw), 4))
                address = ipaddress.ip_address(b"".join(words))
                found.append(getattr(address, "ipv4_mapped", None) or address)
    return found

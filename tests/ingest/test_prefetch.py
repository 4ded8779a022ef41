"""The decoding thread, which indexing uses only beside a GPU."""

from itertools import count

import pytest

from seas_mm.ingest.prefetch import prefetch


def test_items_come_in_order_and_errors_after_them():
    def failing():
        yield from range(5)
        raise OSError("unplugged")

    seen = []
    with pytest.raises(OSError, match="unplugged"):
        seen.extend(prefetch(failing(), depth=2))
    assert seen == list(range(5))


def test_it_runs_only_a_little_ahead():
    numbers = count()
    items = prefetch(numbers, depth=2)
    assert next(items) == 0
    items.close()
    assert next(numbers) <= 3

"""Translate other programs' names for weights."""

import re
from collections.abc import Sequence

Rules = Sequence[tuple[str, str]]


def rename(key: str, rules: Rules) -> str:
    """Apply each (pattern, replacement) in turn."""
    for pattern, replacement in rules:
        key = re.sub(pattern, replacement, key)
    return key

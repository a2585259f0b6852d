"""The speed-ups that CLOSUREX_DISABLE switches off, for tests that assert one of them."""

from __future__ import annotations

import os


def is_off(*names: str) -> bool:
    """Whether the suite's --disable option has any of these."""
    return not switched_off().isdisjoint(names)


def switched_off() -> set[str]:
    return set(filter(None, os.environ.get("CLOSUREX_DISABLE", "").split(",")))

"""The speed-ups that CLOSUREX_DISABLE switches off, for tests that assert one of them."""

from __future__ import annotations

import os

import pytest

from .kernel import has_user_dispatch

SEALING = ("sealing", "hooks", "shared-input")  # a sealed run needs all of these
PREFIX_CACHE = ("prefix-cache", "late-snapshot")


def is_off(*names: str) -> bool:
    """Whether the suite's --disable option has any of these, or the kernel cannot do one."""
    return not switched_off().isdisjoint(names)


def needs_on(*names: str) -> pytest.MarkDecorator:
    """Skips a test that is about these speed-ups, if any of them is off."""
    return pytest.mark.skipif(is_off(*names), reason=f"needs {' and '.join(names)} switched on")


def switched_off() -> set[str]:
    disabled = set(filter(None, os.environ.get("CLOSUREX_DISABLE", "").split(",")))
    return disabled if has_user_dispatch() else disabled | {"sealing"}

"""No result depends on an optimisation: the runtime's tests pass with each one switched off."""

import re

import pytest

from inner import run_suite
from support import paths

NAMES = re.findall(r'each\(\w+,[\s\\]*"([^"]+)"\)',
                   (paths.ROOT / "libclosurex" / "snapshot.h").read_text())
RUNTIME_TESTS = ("test/state", "test/daemon", "test/afl")


def test_the_names_are_those_of_the_manual():
    page = (paths.ROOT / "docs" / "settings.md").read_text()
    section = page.partition("## Switching optimisations off")[2].partition("\n## ")[0]
    assert "sealing" in NAMES
    assert sorted(re.findall(r"^\| `([^`]+)`", section, re.MULTILINE)) == sorted(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_with_one_switched_off(name):
    run_suite(*RUNTIME_TESTS, f"--disable={name}").check_passed()

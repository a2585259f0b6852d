"""Fixtures for the state tests: the seed, and programs that are built once."""

import functools
from pathlib import Path

import pytest

from support.build import cached_program

pytest.register_assert_rewrite("state.case", "state.trial", "state.letters", "state.sequences")

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture
def seed(request):
    return request.config.getoption("--seed")


@pytest.fixture(scope="session")
def program():
    """Builds programs/NAME.c, or all of the folder programs/NAME, and returns the executable."""
    @functools.cache
    def build(name, *flags, reference=False, compiler=None):
        first, *others = sorted((PROGRAMS / name).glob("*.c")) or PROGRAMS.glob(f"{name}.c*")
        return cached_program(first, *others, "-w", *flags, name=name, reference=reference,
                              compiler=compiler)
    return build


@pytest.fixture(scope="session")
def deny(program):
    """Makes the launcher under which the given system calls fail with an errno."""
    launcher = program("deny", "-lseccomp", compiler="gcc")
    return lambda error, *rules: [launcher, str(error), *rules, "--"]

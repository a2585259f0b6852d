"""Fixtures for the tests that use AFL++'s own tools."""

import pytest

pytest.register_assert_rewrite("afl_support")

from afl_support import STATS, Builder, Scripted  # noqa: E402


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    return Builder(tmp_path_factory.mktemp("built"))


@pytest.fixture
def scripted(build, tmp_path):
    """Runs a scripted campaign to its end."""
    def run(target, script, folder="ours", **settings):
        return Scripted(build, tmp_path / folder, target, script, **settings).finish()
    return run


@pytest.fixture
def compare(build, scripted):
    """Runs one script on both builds of program.c, requires `expected` of each, returns ours."""
    def run(script, expected, args=("@@",), runs=None, in_place=True, **settings):
        for folder in ("reference", "ours"):
            target = build("program.c", reference=folder == "reference")
            until = STATS if folder == "ours" and in_place else "."
            campaign = scripted([target, *args], script, folder, until=until, **settings)
            campaign.check_runs(runs)
            assert campaign.findings() == expected, folder
        assert campaign.in_place() == in_place
        return campaign
    return run

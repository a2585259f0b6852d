"""Programs that several triage tests share."""

import pytest
from triage_support import build


@pytest.fixture(scope="session")
def five_bugs(tmp_path_factory):
    return build("five_bugs.c", tmp_path_factory.mktemp("five") / "five_bugs")


@pytest.fixture(scope="session")
def endings(tmp_path_factory):
    return build("endings.c", tmp_path_factory.mktemp("endings") / "endings", "-pthread")

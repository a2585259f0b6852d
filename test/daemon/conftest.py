"""Makes the test process look like a fuzzer that gives shared-memory input, as the cache needs."""

import pytest


@pytest.fixture(autouse=True)
def with_shared_input(without_options):
    pass

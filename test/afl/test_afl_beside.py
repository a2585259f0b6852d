"""afl-fuzz -w runs a sanitizer build between a run and the look at that run's coverage."""

import pytest

from afl_support import STATS, afl_version, found

pytestmark = pytest.mark.skipif(afl_version() < (5, 0), reason="needs the -w of AFL++ 5")


@pytest.mark.parametrize("options", [[], ["-L"]], ids=["alone", "after-L"])
def test_the_second_binary_gets_each_input_and_leaves_the_map_alone(options, build, scripted):
    second = build("program.c", "-fsanitize=address")
    campaign = scripted([build("program.c")], "a b e f", until=STATS,
                        options=["-z", *options, "-w", second])
    assert campaign.findings() == found("a b e f")
    assert campaign.closurex_stats()["input"] == "file"
    served = {}
    for pid, text in campaign.notes("run"):
        served.setdefault(text, set()).add(pid)
    assert set(served) == {"seed", *"abef"} and all(len(served[text]) > 1 for text in "abef")

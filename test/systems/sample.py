"""What is run on each other system: a share of the cases, the storm and a short campaign."""

from __future__ import annotations

from state.case import all_names

OTHERS = ["test/state/test_storm.py", "test/state/test_hooks.py",
          "test/systems/inside/campaign.py"]
SIZES = ["-n0", "--brief", "--storm-runs=120"]  # for an emulator


def sample(every: int, first: int = 0) -> list[str]:
    """Arguments for the suite, with one case in `every`. They are in the order of their topics."""
    names = all_names()[first::every]
    chosen = " or ".join(f"[{name}] or [{name}+" for name in names)
    return ["test/state/test_cases.py", *OTHERS, "-k", f"not test_cases.py or {chosen}"]

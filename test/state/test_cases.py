"""Each program in cases/ gives the fork server's outcome, output and coverage on every run, and
keeps or loses its process as it says."""

from pathlib import Path

import pytest

from support.switches import needs_on

from .case import BadCase, Case, all_names
from .trial import Trial


def builds():
    for name in all_names():
        case = Case.load(name)
        reason = case.settings["differs"]
        known = pytest.mark.xfail(bool(reason), reason=f"known difference: {reason}", strict=True,
                                  raises=pytest.fail.Exception)
        for sanitizer in case.words("sanitizers"):
            yield pytest.param(name, sanitizer, marks=[known, needs_on(*case.words("needs"))],
                               id=name if sanitizer == "none" else f"{name}+{sanitizer}")


@pytest.mark.parametrize("name, sanitizer", list(builds()))
def test_case(name, sanitizer, seed, request, tmp_path):
    case, failures = Case.load(name), []
    if request.config.getoption("--brief"):
        case.make_brief()
    for variant in case.words("variants"):
        trial = Trial(case, seed, tmp_path / variant, variant, sanitizer)
        stats = trial.campaign("auto")
        # Where the default has kept one late snapshot, asking for that would change nothing.
        is_late = (stats.get("snapshot"), stats.get("snapshots")) == ("late", "1")
        for setting in case.words("settings"):
            if not (is_late and setting.startswith("late")):
                trial.campaign(setting)
        failures += trial.failures
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


@pytest.mark.parametrize("lines, complaint", [
    (["inputs: a b"], "no `// expect:` line"),
    (["inputs: a b c", "expect: in-place crash"], "2 words for 3 inputs"),
    (["expect: in-place", "expect if asembly: brk"], "unknown key"),
    (["expect: in-place", "round: 3"], "unknown key"),
])
def test_a_case_must_state_what_it_expects(lines, complaint):
    with pytest.raises(BadCase, match=complaint):
        Case.parse(Path("case.c"), "".join(f"// {line}\n" for line in lines))

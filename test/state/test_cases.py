"""Each program in cases/ gives the fork server's outcome, output and edge counts on every run."""

import itertools

import pytest

from support.forkserver import ProtocolError

from .case import Case, all_names

SETTINGS = {
    "default": {},
    "checked": {"CLOSUREX_CHECK": "1"},
    "main": {"CLOSUREX_SNAPSHOT": "main"},
    "late": {"CLOSUREX_SNAPSHOT": "late"},
    "late-checked": {"CLOSUREX_SNAPSHOT": "late", "CLOSUREX_CHECK": "1"},
}


def builds():
    for name in all_names():
        case = Case.load(name)
        reason = case.settings["differs"]
        known = pytest.mark.xfail(bool(reason), reason=f"known difference: {reason}", strict=True,
                                  raises=pytest.fail.Exception)
        for sanitizer in case.words("sanitizers"):
            yield pytest.param(name, sanitizer, marks=known,
                               id=name if sanitizer == "none" else f"{name}+{sanitizer}")


@pytest.mark.parametrize("name, sanitizer", list(builds()))
def test_case(name, sanitizer, seed, tmp_path):
    case = Case.load(name)
    order = case.schedule(seed)
    plain = case.build(tmp_path / "plain", True, sanitizer)
    ours = case.build(tmp_path / "ours", False, sanitizer)
    variants = case.words("variants") or ["only"]

    expected = {}
    for variant in variants:
        with case.start(plain, tmp_path / variant / "fork", {"VARIANT": variant}, True) as server:
            expected[variant] = case.play(server, order)
        case.check_reference(order, expected[variant])

    failures = []
    for variant, (setting, env) in itertools.product(variants, SETTINGS.items()):
        with case.start(ours, tmp_path / variant / setting, {"VARIANT": variant, **env}) as server:
            try:
                runs = case.play(server, order)
                case.check_same(order, runs, expected[variant])
                case.check_in_place(order, runs)
            except (AssertionError, ProtocolError) as error:
                failures.append(f"{variant}, {setting}: {error}\n{server.stderr()[-300:]}")
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)

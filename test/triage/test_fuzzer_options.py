"""Reading afl-fuzz's command line, in the forms that its versions accept."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import paths
from support.sandbox import needs_sandbox
from triage_support import Triage, build, campaign, manifest_of


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    program = build("walk_options.c", tmp_path_factory.mktemp("walk") / "walk", f"-I{paths.ROOT}",
                    compiler="cc")
    return lambda line: subprocess.run([program], input=line.replace(" ", "\0"), text=True,
                                       capture_output=True, check=True).stdout


@pytest.mark.parametrize("line, seen", [
    ("afl-fuzz -i in -oout -- -t ", "i=in o=out target -t"),
    ("afl-fuzz -CDt 5 ./t -f x ", "C D t=5 target ./t"),
    ("afl-fuzz -i - -c - -T -- - ", "i=- c=- T=-- target -"),
    ("afl-fuzz -T  -w a t ", "T= w=a target t"),
    ("afl-fuzz -L 0 -w a t ", "L=0 w=a target t"),
    ("afl-fuzz -L -1 -w a t ", "L=-1 w=a target t"),
    ("afl-fuzz -L5 -w a t ", "L=5 w=a target t"),
    ("afl-fuzz -L -w a t ", "L w=a target t"),
    ("afl-fuzz -L -- t ", "L target t"),
    ("afl-fuzz -L t ", "L target t"),
    ("afl-fuzz -r 3 -K ui -c b t ", "r=3 K=ui c=b target t"),
    ("afl-fuzz -D -q -c b t ", "D uncertain"),
    ("afl-fuzz --long -c b t ", "uncertain"),
    ("afl-fuzz -D -c ", "D cut-off"),
    ("afl-fuzz -D -c ./b", "D cut-off"),
    ("afl-fuzz -D ", "D cut-off"),
    ("afl-fu", "cut-off"),
    ("", "cut-off"),
])
def test_walk(walk, line, seen):
    assert walk(line) == seen


def test_every_option_of_the_installed_fuzzer_is_known(walk):
    binary = Path(shutil.which("afl-fuzz")).read_bytes()
    (declared,) = re.findall(rb"\0\+([A-Za-z:]{40,})\0", binary)
    for letter, colons in re.findall(r"(\w)(:*)", declared.decode()):
        expected = f"{letter}=7 target t" if colons else f"{letter} target 7"
        assert walk(f"afl-fuzz -{letter} 7 t ") == expected


@needs_sandbox
@pytest.mark.parametrize("words, known", [("'-L'", True), ("'-r' '9' '-K' 'ui'", True),
                                          ("'-q' '1'", False)])
def test_triage_reads_the_options_of_later_versions(tmp_path, five_bugs, words, known):
    out = campaign(tmp_path, [five_bugs, "@@"], [b"A"], options=["-e", "png"])
    setup = out / "default/fuzzer_setup"
    setup.write_text(setup.read_text().replace("'-e'", f"{words} '-e'"))
    triage = Triage(out)
    run = manifest_of(triage.only_bundle())["run"]
    assert run["arguments"] == [str(five_bugs), "@@"]
    assert run["input_path"].endswith(".png") == known
    assert ("-q, which this ClosureX does not know" in triage.stderr) != known

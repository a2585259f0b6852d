"""The mutator reads a dictionary however it was saved, and says what it leaves out."""

import re
import subprocess

import pytest

from support import paths

WORDS = '# "COMMENT"\n\n  first="ALPHA"  \n"BE\\x0dTA"\nlast="GAMMA"'
TOKENS = [b"ALPHA", b"BE\rTA", b"GAMMA"]


@pytest.fixture(scope="module")
def lister(tmp_path_factory):
    """Takes -x as afl-fuzz does, and prints each token on a line."""
    program = tmp_path_factory.mktemp("lister") / "lister"
    sources = [paths.ROOT / "afl-plugin/mutator" / name for name in ("dictionary.c", "buffer.c")]
    subprocess.run(["gcc", "-D_GNU_SOURCE", f"-I{paths.ROOT}", f"-I{paths.INCLUDE}", *sources,
                    paths.TESTS / "cli/programs/list-tokens.c", "-o", program], check=True)
    return program


def load(lister, folder, content):
    (folder / "words").write_bytes(content)
    done = subprocess.run([lister, "-x", "words"], cwd=folder, capture_output=True, check=True)
    return done.stdout.split(b"\n")[:-1], done.stderr.decode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_line_ends_and_byte_order_mark(lister, tmp_path, line_end, encoding):
    assert load(lister, tmp_path, WORDS.replace("\n", line_end).encode(encoding)) == (TOKENS, "")


@pytest.mark.parametrize("line", ["bare", '"open', '"bad \\q"', f'"{"x" * 129}"', "a=“curly”"])
def test_line_that_is_no_token_is_pointed_out(lister, tmp_path, line):
    tokens, said = load(lister, tmp_path, f"{WORDS}\r\n{line}\r\n".encode())
    assert tokens == TOKENS and re.match("closurex: .* 1 line of words, first line 6", said)


def test_utf_16_is_pointed_out(lister, tmp_path):
    tokens, said = load(lister, tmp_path, WORDS.encode("utf-16"))
    assert tokens == [] and "Save it as UTF-8" in said

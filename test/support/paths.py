"""Where the sources, the build under test and the reference compilers are."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "test"
BUILD = ROOT / "build"

CC = BUILD / "bin" / "closurex-cc"
CXX = BUILD / "bin" / "closurex-c++"
CLOSUREX = BUILD / "bin" / "closurex"
LOADER = BUILD / "bin" / "closurex-loader"
INCLUDE = BUILD / "include"
MUTATOR = BUILD / "lib" / "libclosurex-mutator.so"
PASSES = BUILD / "lib" / "closurex" / "passes.so"
RUNTIME = BUILD / "lib" / "closurex" / "runtime.o"

AFL_CC = "afl-clang-fast"
AFL_CXX = "afl-clang-fast++"

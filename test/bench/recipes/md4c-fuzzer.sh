# shellcheck shell=bash
# md4c's own libFuzzer harness: short runs with no system call.
reuse md4c
"$CC" -O2 -w -fsanitize=fuzzer -Isrc -o fuzz-mdhtml test/fuzzers/fuzz-mdhtml.c \
    _build/src/libmd4c{-html,}.a
target fuzz-mdhtml ''
# An input is the parser's flags, the renderer's flags, then the text.
for text in test/fuzz-input/*.md; do
    { printf '\14\177\0\0\0\0\0\0' && cat "$text"; } >"$text.in"
    seeds "$text.in"
done

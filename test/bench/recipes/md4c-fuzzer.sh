# shellcheck shell=bash
# md4c's own libFuzzer harness: short runs with no system call.
reuse md4c
"$CC" -O2 -w -fsanitize=fuzzer -Isrc -o fuzz-mdhtml test/fuzzers/fuzz-mdhtml.c \
    _build/src/libmd4c{-html,}.a
target fuzz-mdhtml ''
# An input is the parser's flags, the renderer's flags, then the text. Samples in Markdown lack them.
for sample in test/fuzz-input/*; do
    { [[ $sample != *.md ]] || printf '\14\177\0\0\0\0\0\0' && cat "$sample"; } >"${sample##*/}.in"
    seeds "${sample##*/}.in"
done

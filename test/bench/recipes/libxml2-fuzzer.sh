# shellcheck shell=bash
# libxml2's own libFuzzer harness for its parsers; it has LLVMFuzzerInitialize.
reuse xmllint
"$CC" -O2 -fsanitize=fuzzer -Iinclude -o fuzz-xml fuzz/{xml,fuzz}.c .libs/libxml2.a -lm
target fuzz-xml ''
# An input is the parser's options, then a name and a document, each ended by a backslash line.
for text in doc/examples/test[123].xml example/gjobs.xml; do
    { printf '\0\0\0\0main.xml\\\n' && cat "$text" && printf '\\\n'; } >"$text.in"
    seeds "$text.in"
done

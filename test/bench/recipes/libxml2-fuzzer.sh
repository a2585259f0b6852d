# shellcheck shell=bash
# libxml2's own libFuzzer harness for its parsers; it has LLVMFuzzerInitialize.
reuse xmllint
"$CC" -O2 -fsanitize=fuzzer -Iinclude -o fuzz-xml fuzz/{xml,fuzz}.c .libs/libxml2.a -lm
target fuzz-xml ''
# An input is some numbers, then a name and a document, each ended by a backslash line.
numbers=$(grep -c xmlFuzzReadInt fuzz/xml.c)
for text in example/{test[123],gjobs}.xml; do
    { head -c $((4 * numbers)) /dev/zero && printf 'main.xml\\\n' &&
        cat "$text" && printf '\\\n'; } >"$text.in"
    seeds "$text.in"
done

# shellcheck shell=bash
# JsonCpp's own libFuzzer harness, in C++: many small allocations, exceptions.
debian_source --upstream libjsoncpp
for source in src/lib_json/json_{reader,value,writer}.cpp src/test_lib_json/fuzz.cpp; do
    "$CXX" -O2 -Iinclude -c "$source"
done
"$CXX" -fsanitize=fuzzer -o fuzzer fuzz.o json_{reader,value,writer}.o
target fuzzer ''
# An input is four bytes of settings, then the text.
for text in test/jsonchecker/pass?.json; do
    { printf '\2\6\0\0' && cat "$text"; } >"$text.in"
    seeds "$text.in"
done

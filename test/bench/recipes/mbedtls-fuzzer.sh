# shellcheck shell=bash
# Mbed TLS's own libFuzzer harness for its client. Its first input parses the trusted certificates.
debian_source --upstream mbedtls
cmake_build mbedtls -DENABLE_TESTING=OFF -DENABLE_PROGRAMS=OFF -DMBEDTLS_FATAL_WARNINGS=OFF
# Version 3 keeps the certificates with its tests.
mapfile -t certificates < <(find tests/src -name certs.c)
"$CC" -O2 -w -fsanitize=fuzzer -I{include,library,tests/include,framework/tests/include} \
    -Itests/src -o fuzz_client programs/fuzz/{fuzz_client,common}.c "${certificates[@]}" \
    _build/library/libmbed{tls,x509,crypto}.a
target fuzz_client ''
seeds programs/fuzz/corpuses/client

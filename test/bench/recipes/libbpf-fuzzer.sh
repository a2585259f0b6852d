# shellcheck shell=bash
# libbpf's own libFuzzer harness.
reuse libbpf
"$CC" -O2 -fsanitize=fuzzer -Isrc -Iinclude -Iinclude/uapi -o bpf-object-fuzzer \
    fuzz/bpf-object-fuzzer.c src/libbpf.a -lelf -lz
target bpf-object-fuzzer ''
seeds {minimal,plain,btf}.bpf.o

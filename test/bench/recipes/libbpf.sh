# shellcheck shell=bash
# libbpf with a short main: precompiled libelf, a 1 MiB static buffer.
needs libelf-dev zlib1g-dev pkg-config unzip clang
debian_source libbpf
make -C src CC="$CC" CFLAGS="$CFLAGS" BUILD_STATIC_ONLY=y
# The package has a libFuzzer harness; give it a main() that reads one file.
cat >main.c <<'END'
#include <stdio.h>
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size);
int main(int argc, char **argv) {
    static unsigned char data[1 << 20];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    return file ? LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, file)) : 1;
}
END
"$CC" -O2 -Isrc -Iinclude -Iinclude/uapi -o fuzzer main.c \
    fuzz/bpf-object-fuzzer.c src/libbpf.a -lelf -lz
target fuzzer '@@'
unzip fuzz/bpf-object-fuzzer_seed_corpus.zip
cat >count.c <<'END'
#define SEC(name) __attribute__((section(name), used))
int packets;
char _license[] SEC("license") = "GPL";
SEC("socket") int count(void *skb) { return ++packets; }
END
clang -target bpf -O2 -c count.c -o plain.bpf.o
clang -target bpf -O2 -g -fdebug-compilation-dir=. -c count.c -o btf.bpf.o
seeds {minimal,plain,btf}.bpf.o

# shellcheck shell=bash
# usrsctp's own libFuzzer harness. Its first input starts the stack, which keeps two threads.
debian_source --upstream libusrsctp
# Without IPv4 and IPv6 the stack opens no socket of the system's.
cmake_build usrsctp -DCMAKE_POLICY_VERSION_MINIMUM=3.5 \
    -Dsctp_{inet,inet6,debug,werror,build_programs}=0
"$CC" -O2 -w -D_GNU_SOURCE -fsanitize=fuzzer -Iusrsctplib -o fuzzer_listen fuzzer/fuzzer_listen.c \
    programs/programs_helper.c _build/usrsctplib/libusrsctp.a -pthread
target fuzzer_listen ''
seeds fuzzer/CORPUS_LISTEN/*

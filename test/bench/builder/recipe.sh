# shellcheck shell=bash disable=SC2154 # The variables are set by build.
# What a recipe calls to build its program and hand it over.

# configure OPTION...: run ./configure. All builds of a program share its answers, which saves
# time and gives each the same features.
configure() {
    local answers
    answers=$cache/configure/$name-$({ echo "$*" && cat "$out/version" && clang_version; } | digest)
    mkdir -p "${answers%/*}"
    [[ ! -f $answers ]] || cp "$answers" config.cache
    ./configure --config-cache "$@"
    cp config.cache "$answers.$kind"
    mv "$answers.$kind" "$answers"
}

clang_version() {
    "$CC" -dumpversion
}

# cmake_build TARGET [OPTION...]: configure into _build/ and build one target.
cmake_build() {
    needs cmake
    cmake -S . -B _build -DCMAKE_BUILD_TYPE=None -DBUILD_SHARED_LIBS=OFF "${@:2}"
    cmake --build _build --target "$1"
}

# reuse NAME: enter the finished source tree of another recipe, to link against its objects.
reuse() {
    local other=$cache/$kind/$1
    COMPILE=${COMPILE/always/auto} "$here/build" "$kind" "$1"
    cp "$other/version" "$out/version"
    cd "$other/tree/src" || return
}

# target FILE ARGS: the program to fuzz and its arguments ('@@' is the input).
target() {
    [[ $(head -c 4 "$1") == $'\x7fELF' ]] || die "$1 is not an ELF program"
    cp "$BENCH_LINKS/${1##*/}" "$out/link"
    install -m 755 "$1" "$out/target"
    printf '%s\n' "$2" >"$out/args"
}

# seeds FILE...: add starting inputs.
seeds() {
    install -m 644 -t "$out/seeds" "$@"
}

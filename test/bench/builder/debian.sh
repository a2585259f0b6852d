# shellcheck shell=bash disable=SC2154 # The variables are set by build.
# Installs Debian's packages and fetches its source packages, for recipes.

# needs PACKAGE...: install the Debian packages that are missing.
needs() {
    local pkg missing=() root=()
    for pkg; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$pkg" 2>/dev/null) == installed ]] ||
            missing+=("$pkg")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || root=(sudo)
    local apt=("${root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=300)
    "${apt[@]}" install --no-install-recommends "${missing[@]}" && return
    "${apt[@]}" update
    "${apt[@]}" install --no-install-recommends "${missing[@]}"
}

# debian_source [--upstream] PACKAGE: unpack a source package and enter it.
# --upstream takes only its upstream tarball, without Debian's patches.
debian_source() {
    local only=()
    if [[ $1 == --upstream ]]; then
        only=(--tar-only)
        shift
    fi
    local dir=$cache/sources/$1
    needs dpkg-dev
    (
        flock 9
        [[ -d $dir ]] || download "$1" "$dir" "${only[@]}"
    ) 9>"$cache/lock"
    if ((${#only[@]})); then
        mkdir src
        tar -xf "$dir"/*.orig.tar.* -C src --strip-components=1
    else
        dpkg-source -q --no-copy -x "$dir"/*.dsc src
    fi
    cp "$dir/version" "$out/version"
    cd src || return
}

# Run apt-get or apt-cache on a private deb-src copy of the system's Debian
# sources, so that the system's apt configuration stays as it is.
source_apt() {
    "$1" -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$cache/apt/parts" \
        -o Dir::State::Lists="$cache/apt/lists" \
        -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= "${@:2}"
}

update_source_lists() {
    local etc
    eval "$(apt-config shell etc Dir::Etc/d)"
    mkdir -p "$cache/apt/parts" "$cache/apt/lists/partial"
    if [[ -f $etc/sources.list.d/debian.sources ]]; then
        sed 's/^Types:.*/Types: deb-src/' "$etc/sources.list.d/debian.sources" \
            >"$cache/apt/parts/debian.sources"
    else
        sed -n 's/^deb /deb-src /p' "$etc/sources.list" >"$cache/apt/parts/debian.list"
    fi
    source_apt apt-get -qq update
}

# download PACKAGE DIR [APT-OPTION...]: keep in DIR the newest listed version
# that downloads; a mirror may list a version whose files it lacks.
download() {
    local pkg=$1 dir=$2 version
    [[ -e $work/lists-updated ]] || update_source_lists
    touch "$work/lists-updated"
    for version in $(source_apt apt-cache madison "$pkg" |
        awk -F ' *[|] *' '/Sources$/ { print $2 }' | sort -Vru); do
        rm -rf "$dir.part"
        mkdir -p "$dir.part"
        if (cd "$dir.part" && source_apt apt-get -qq source --only-source \
            --download-only "${@:3}" "$pkg=$version"); then
            echo "$pkg $version" >"$dir.part/version"
            mv "$dir.part" "$dir"
            return
        fi
    done
    die "cannot download the source package $pkg"
}

# shellcheck shell=bash
# Sourced by scripts/run, scripts/test and .ci/run: installs packages, builds and tests.

root=$(CDPATH='' cd -- "$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")/.." && pwd)

# Debian's Python sees Debian's packages. The python3 on PATH may be another.
python=/usr/bin/python3

build_packages=(
    cmake gcc libc6-dev lowdown ninja-build pkgconf protobuf-c-compiler protobuf-compiler tzdata
    libcsv-dev libcurl4-openssl-dev libglib2.0-dev libhiredis-dev libjansson-dev libmaxminddb-dev
    libnghttp2-dev libprotobuf-c-dev libsodium-dev libsqlite3-dev libssl-dev libunistring-dev
    libuv1-dev libyaml-dev zlib1g-dev
)

fail() {
    echo "$0: $*" >&2
    exit 2
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

apt_get() {
    local as_root=()
    [[ $(id -u) == 0 ]] || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --quiet "$@" >&2
}

# Installs what is missing of the packages that the build needs, and of those named.
install_packages() {
    local package missing=()
    for package in "${build_packages[@]}" "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    is_installed libllhttp-dev || is_installed node-llhttp || missing+=(libllhttp-dev)
    ((${#missing[@]})) || return 0

    local list="${missing[*]/libllhttp-dev/libllhttp-dev (or node-llhttp)}"
    command -v apt-get >/dev/null ||
        fail "there is no apt-get here. Install your system's equivalents of these Debian" \
            "packages, then build with CMake: $list"
    [[ $(id -u) == 0 ]] || command -v sudo >/dev/null ||
        fail "there is no sudo here. As root, install these with apt-get, then try again: $list"

    echo "Installing missing packages: $list" >&2
    # One broken source fails the update, though the others may hold all that is needed.
    apt_get update || true
    # Debian 12 has llhttp only as C sources, in a Node.js package.
    apt-cache show libllhttp-dev >/dev/null 2>&1 ||
        missing=("${missing[@]/libllhttp-dev/node-llhttp}")
    apt_get install --yes --no-install-recommends "${missing[@]}" ||
        fail "apt-get could not install: ${missing[*]}"
}

# conda_environment NAME PACKAGE ...
# Installs from conda-forge what Debian lacks, into a folder of build-tools/, and prints that folder.
conda_environment() {
    local folder=$root/build-tools/$1
    if [[ $(cat "$folder/.packages" 2>/dev/null) != "${*:2}" ]]; then
        command -v micromamba >/dev/null ||
            fail "this needs micromamba (https://mamba.readthedocs.io), to get these from conda-forge: ${*:2}"
        rm -rf "$folder"
        micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
            "${@:2}" >&2 || fail "micromamba could not install: ${*:2}"
        echo "${*:2}" >"$folder/.packages"
    fi
    echo "$folder"
}

# build FOLDER TARGET [CMAKE_OPTION ...]
build() {
    # Unlike -G, the variable leaves alone a folder that was set up with another generator.
    CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$1" --log-level=WARNING "${@:3}"
    cmake --build "$1" --target "$2" --parallel "$(nproc)"
}

# build_and_test FOLDER [CMAKE_OPTION ...]
build_and_test() {
    build "$1" all -DRATION_TESTS=ON "${@:2}"
    ctest --test-dir "$1" --output-on-failure --no-tests=error --parallel "$(nproc)"
    # These mostly wait for other processes, so there are more workers than cores.
    RATION_PROGRAM=$1/ration "$python" -m pytest --quiet --numprocesses $(($(nproc) + 6)) \
        --dist loadfile "$root/tests"
}

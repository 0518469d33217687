# shellcheck shell=bash
# What the ports share. Each keeps its tools and its build under build-ports.

# shellcheck source=scripts/packages.sh
. scripts/packages.sh

ports=$PWD/build-ports
mkdir -p "$ports"

# private_apt FOLDER LINE_START APT-GET ARGUMENT...: with lists of its own, so that the system's
# stay as they are. LINE_START is such as "deb-src [". Downloads land in the folder.
private_apt() {
    local folder=$1 start=$2 address release
    shift 2
    mkdir -p "$folder/lists/partial" "$folder/archives/partial"
    local options=(-qq -o "Dir::Etc::sourcelist=$folder/sources.list" -o Dir::Etc::sourceparts=-
        -o "Dir::State::lists=$folder/lists" -o "Dir::State::status=$folder/status"
        -o "Dir::Cache=$folder" -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1)
    if [ ! -f "$folder/sources.list" ]; then
        update_lists_once
        release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
        # shellcheck disable=SC2016 # apt's own variable
        address=$(apt-get indextargets --format '$(REPO_URI)' "Release: $release" | sort -u | head -n 1)
        echo "$start signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $address $release main" >"$folder/sources.list"
        touch "$folder/status"
        apt-get "${options[@]}" update
    fi
    (cd "$folder" && apt-get "${options[@]}" "$@")
}

# need_conda_package FOLDER MICROMAMBA_ARGUMENT...
need_conda_package() {
    [ ! -d "$1/lib" ] || return 0
    command -v micromamba >/dev/null || {
        echo "${*: -1} comes from conda-forge, so it needs micromamba" >&2
        exit 1
    }
    micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:2}"
}

# Unpacks SQLite, cJSON and Check from Debian's source packages, under $ports/sources.
need_sources() {
    local folder=$ports/sources name
    [ ! -f "$folder/sqlite3/sqlite3.c" ] || return 0
    need_packages tcl make cmake xz-utils
    private_apt "$folder" "deb-src [" source --download-only sqlite3 cjson check
    for name in sqlite3 cjson check; do
        mkdir -p "$folder/$name"
        tar -xf "$folder/$name"_*.orig.tar.* -C "$folder/$name" --strip-components=1
    done
    (cd "$folder/sqlite3" && ./configure && make sqlite3.c) >/dev/null
}

# describe_library PREFIX PKG-CONFIG_NAME LINKER_FLAGS
describe_library() {
    mkdir -p "$1/lib/pkgconfig"
    printf 'Name: %s\nDescription: %s\nVersion: 0\nCflags: -I%s/include\nLibs: -L%s/lib %s\n' \
        "$2" "$2" "$1" "$1" "$3" >"$1/lib/pkgconfig/$2.pc"
}

# cross_libraries PREFIX CC AR: builds SQLite and cJSON.
cross_libraries() {
    local prefix=$1 cc=$2 ar=$3 sources=$ports/sources
    need_sources
    mkdir -p "$prefix/include/cjson" "$prefix/lib"
    cp "$sources/sqlite3/sqlite3.h" "$prefix/include"
    cp "$sources/cjson/cJSON.h" "$prefix/include/cjson"
    "$cc" -O0 -w -c "$sources/sqlite3/sqlite3.c" -o "$prefix/sqlite3.o"
    "$cc" -O1 -w -DCJSON_HIDE_SYMBOLS -c "$sources/cjson/cJSON.c" -o "$prefix/cjson.o"
    "$ar" rcs "$prefix/lib/libsqlite3.a" "$prefix/sqlite3.o"
    "$ar" rcs "$prefix/lib/libcjson.a" "$prefix/cjson.o"
    describe_library "$prefix" sqlite3 -lsqlite3
    describe_library "$prefix" libcjson -lcjson
}

# The functions of OpenCL 1.2 and later, a line each.
opencl_functions() {
    sed -n 's/^\(cl[A-Za-z0-9]*\) *(.*/\1/p' /usr/include/CL/cl.h | sort -u
}

# test_port BUILD_FOLDER RUNNER PYTEST_ARGUMENT...
test_port() {
    HONE_BUILD_DIR=$1 HONE_RUNNER=$2 HONE_SOURCE_DIR=$PWD PYTHONDONTWRITEBYTECODE=1 pytest-3 -q "${@:3}"
}

# cross_build FOLDER SYSTEM CPU MESON_OPTION... -- TARGET..., with the [binaries] on standard input.
cross_build() {
    local folder=$1 system=$2 cpu=$3 options=()
    shift 3
    while [ "$1" != -- ]; do
        options+=("$1")
        shift
    done
    shift
    if [ ! -f "$folder/build/build.ninja" ]; then
        cat - >"$folder/cross.ini" <(
            cat <<TEXT
pkgconfig = 'pkg-config'
[host_machine]
system = '$system'
cpu_family = '$cpu'
cpu = '$cpu'
endian = 'little'
[properties]
pkg_config_libdir = '$folder/lib/pkgconfig'
TEXT
        )
        meson setup "$folder/build" --cross-file "$folder/cross.ini" -Dclblast=disabled -Dwerror=true \
            -Ddebug=false -Doptimization=1 "${options[@]}" >/dev/null ||
            { tail -n 20 "$folder/build/meson-logs/meson-log.txt" >&2; exit 1; }
    fi
    ninja -C "$folder/build" --quiet "$@"
}

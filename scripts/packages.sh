# shellcheck shell=bash
# Installs what ./dev needs and lacks, and says so.

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
    [ "$(dpkg-query -W -f='${db:Status-Status}\n' "$1" 2>/dev/null | sort -u | grep -cx installed)" -eq 1 ]
}

update_lists_once() {
    [ -n "${lists_are_updated:-}" ] || as_root apt-get update -qq
    lists_are_updated=yes
}

need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "Not Debian or Ubuntu: assuming that you have the equivalents of $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}" >&2
    update_lists_once
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        "${missing[@]}" >/dev/null
}

# For packages that only some releases have.
is_available() {
    command -v dpkg-query >/dev/null || return 1
    is_installed "$1" && return
    update_lists_once
    apt-cache show "$1" >/dev/null 2>&1
}

need_build_packages() {
    need_packages gcc g++ libc6-dev meson ninja-build pkg-config python3 ocl-icd-opencl-dev \
        libclblast-dev libsqlite3-dev libcjson-dev check python3-pytest libopenblas-dev python3-dev
}

need_a_device() {
    need_packages clinfo
    if ! clinfo --list | grep Device >/dev/null; then
        echo "There is no OpenCL device, so PoCL will make the CPU one" >&2
        need_packages pocl-opencl-icd
    fi
    clinfo --list | grep Device >/dev/null || {
        echo "There is still no OpenCL device: see the output of clinfo" >&2
        exit 1
    }
}

# The tests of crashes and hangs run on the CPU, whatever else there is.
need_test_packages() {
    need_packages pocl-opencl-icd oclgrind python3-numpy sqlite3 openmpi-bin openssh-client locales \
        abigail-tools cmake make git dpkg-dev file man-db python3-pyopencl python3-tqdm python3-venv
    if command -v ptxas >/dev/null && is_available clang-15; then
        need_packages clang-15 libclc-15
    fi
    need_python_packages gguf gguf 'numpy<2.3'
}

# need_python_packages MODULE REQUIREMENT...: installs them in .venv, unless the module is there.
need_python_packages() {
    local module=$1
    shift
    .venv/bin/python -c "import $module" 2>/dev/null && return
    need_packages python3-venv
    echo "Installing $* in .venv" >&2
    [ -x .venv/bin/pip ] || python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check "$@"
}

# Releases of the formatter disagree, so the one that the code was formatted with is preferred.
need_lint_tools() {
    need_packages mingw-w64-x86-64-dev
    if is_available clang-tidy-14; then
        need_packages clang-format-14 clang-tidy-14 shellcheck git
    else
        need_packages clang-format clang-tidy shellcheck git
    fi
    need_python_packages ruff,mypy,numpy ruff==0.6.9 mypy==1.11.2 'numpy<2.3'
}

need_llama_packages() {
    need_packages cmake pocl-opencl-icd python3-numpy
    need_python_packages gguf gguf 'numpy<2.3'
}

need_bench_packages() {
    need_packages clblast-utils
    need_python_packages torch,numpy,matplotlib,scipy_openblas32,gguf torch 'numpy<2.3' \
        matplotlib scipy-openblas32 gguf
}

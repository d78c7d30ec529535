# shellcheck shell=bash
# Sourced by the scripts that must work on a fresh machine. It defines:
#
#   rayfeed_configure DIR [CMAKE_ARGUMENT...]   install what the build lacks, then configure DIR
#   rayfeed_build DIR [CMAKE_ARGUMENT...]       the same, and build
#   rayfeed_require PACKAGE...                  install those of these packages that are missing
#   rayfeed_require_for_tests                   install what the tests lack, and set $python
#   rayfeed_venv DIR REQUIREMENT...             make DIR a Python environment that has these
#   rayfeed_ctest DIR [CTEST_ARGUMENT...]       run the C tests of a build on every core
#   rayfeed_pytest DIR PYTEST_ARGUMENT...       run $python's pytest against a build on every core
#
# Packages go by their names in Debian and Ubuntu. Progress goes to standard error. Whatever comes
# from PyPI or conda-forge goes into $RAYFEED_ENVIRONMENTS, which checkouts may share; by default
# that is build/environments.

rayfeed_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
rayfeed_environments=$(realpath -m "${RAYFEED_ENVIRONMENTS:-$rayfeed_root/build/environments}")

# Prints the first Python that can import the given module or modules.
rayfeed_python_with() {
    local python
    for python in python3 /usr/bin/python3; do
        if "$python" -c "import $1" 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

# Looks for what a package provides, so that a copy from anywhere else counts too.
rayfeed_has() {
    case $1 in
    gcc) command -v "${CC:-cc}" ;;
    g++) command -v "${CXX:-c++}" ;;
    libc6-dev) "${CC:-cc}" -E -include stdio.h -x c /dev/null ;;
    libgl1) /sbin/ldconfig -p | grep libGL.so.1 ;;
    libglib2.0-0) /sbin/ldconfig -p | grep libglib-2.0.so.0 ;;
    libcmocka-dev) pkg-config --exists cmocka ;;
    libjson-c-dev) pkg-config --exists json-c ;;
    libopenexr-dev) pkg-config --exists OpenEXR ;;
    libtiff-dev) pkg-config --exists libtiff-4 ;;
    lib*-dev) pkg-config --exists "${1%-dev}" ;;
    python3-dev) test -x /usr/bin/python3-config ;;
    python3-pil) /usr/bin/python3 -c 'import PIL' ;;
    python3-venv) /usr/bin/python3 -c 'import ensurepip' ;;
    python3-*) /usr/bin/python3 -c "import ${1#python3-}" ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

rayfeed_require() {
    local package missing=() as_root=()
    for package in "$@"; do
        rayfeed_has "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ! command -v apt-get >/dev/null; then
        echo "Install your system's equivalents of these Debian packages, then run this again:" >&2
        echo "    ${missing[*]}" >&2
        return 1
    fi
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "Packages are missing and there is no sudo. As root, run:" >&2
            echo "    apt-get update && apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi

    echo "Installing ${missing[*]}" >&2
    # One unreachable third-party source fails the update, though the rest is then up to date.
    "${as_root[@]}" apt-get -qq update >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        install --no-install-recommends "${missing[@]}" >&2
}

# rayfeed_from_pypi FOLDER CHECK REQUIREMENT... installs into FOLDER, unless the code in CHECK runs.
rayfeed_from_pypi() {
    "$python" -c "$2" 2>/dev/null && return
    { "$python" -c 'import pip' 2>/dev/null || rayfeed_require python3-pip; } &&
        "$python" -m pip install --quiet --disable-pip-version-check --retries 1 --no-deps \
            --only-binary :all: --upgrade --target "$1" "${@:3}" >&2 ||
        echo "${*:3} cannot be installed, so the tests must do without" >&2
}

rayfeed_require_for_tests() {
    rayfeed_require libcmocka-dev strace
    if ! python=$(rayfeed_python_with 'pytest, numpy, PIL, xxhash'); then
        rayfeed_require python3-pytest python3-numpy python3-pil python3-xxhash
        python=/usr/bin/python3
    fi

    # Not every supported system has these as packages, or a NumPy new enough for DLPack.
    local folder=$rayfeed_environments/test-packages
    export PYTHONPATH=$folder${PYTHONPATH:+:$PYTHONPATH}
    rayfeed_from_pypi "$folder" "import pycolmap; assert pycolmap.__version__ == '4.2.1'" \
        pycolmap==4.2.1
    rayfeed_from_pypi "$folder" \
        "import numpy; assert numpy.lib.NumpyVersion(numpy.__version__) >= '1.24.0'" numpy==1.24.4
    rayfeed_from_pypi "$folder" "import zstandard" zstandard==0.23.0
    rayfeed_from_pypi "$folder" "import xdist" pytest-xdist==3.5.0 execnet==2.1.1
}

rayfeed_venv() {
    rayfeed_require python3-venv &&
        { [[ -x $1/bin/pip ]] || /usr/bin/python3 -m venv "$1"; } &&
        "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}" >&2
}

rayfeed_configure() {
    rayfeed_require gcc g++ libc6-dev make cmake pkg-config libzstd-dev liburing-dev \
        libxxhash-dev libpng-dev libjpeg-dev libtiff-dev libwebp-dev libjson-c-dev libzip-dev \
        libopenexr-dev libutf8proc-dev &&
        cmake -S "$rayfeed_root" -B "$1" -DCMAKE_RULE_MESSAGES=OFF "${@:2}" >&2
}

rayfeed_build() {
    rayfeed_configure "$@" &&
        cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2
}

rayfeed_ctest() {
    ctest --test-dir "$1" --output-on-failure --no-tests=error --parallel "$(nproc)" "${@:2}"
}

rayfeed_pytest() {
    local build parallel=()
    build=$(realpath "$1")
    if "$python" -c 'import xdist' 2>/dev/null; then
        parallel=(--numprocesses "$(nproc)" --dist loadgroup)
    fi
    RAYFEED_BUILD=$build RAYFEED_BIN=$build/bin "$python" -m pytest -q -ra "${parallel[@]}" "${@:2}"
}

#!/usr/bin/env bash
# Installs a build into a scratch prefix and uses it in every way that a user would.
#
#   tests/package/check.sh BUILD_DIR
set -euo pipefail
build=$(realpath "$1")
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# The prefix is moved, so that any path that was fixed at installation breaks.
cmake --install "$build" --prefix installed >/dev/null
mv installed prefix
library=$(find "$PWD/prefix" -name librayfeed.so)
libdir=$(dirname "$library")
export PKG_CONFIG_PATH=$libdir/pkgconfig
version=$(pkg-config --modversion rayfeed)

# check_program shared|static PROGRAM
check_program() {
    local linked=static
    [[ $(readelf -d "$2") != *librayfeed* ]] || linked=shared
    [[ $linked == "$1" ]] || fail "$2 uses the $linked library"
    [[ $("$2") == "$version 0 1 0" ]] || fail "$2 did not print the version and a green ray"
}

for language in C CXX; do
    cmake -S "$here" -B $language -DLANGUAGE=$language -DCMAKE_PREFIX_PATH="$PWD/prefix"
    cmake --build $language
    check_program shared $language/user-shared
    check_program static $language/user-static
done

read -ra shared_flags < <(pkg-config --cflags --libs rayfeed)
read -ra static_flags < <(pkg-config --cflags --libs --static rayfeed)
for compiler in "${CC:-cc} -x c -std=c11" "${CXX:-c++} -x c++ -std=c++11"; do
    $compiler -Wall -Wextra -Wpedantic -Werror -c "$here/user.c" "${shared_flags[@]}"
    ${compiler%% -x *} user.o -o user-shared "${shared_flags[@]}" -Wl,-rpath,"$libdir"
    ${compiler%% -x *} user.o -o user-static "${static_flags[@]/#-lrayfeed/-l:librayfeed.a}"
    check_program shared ./user-shared
    check_program static ./user-static
done

# Padding holds garbage, which a field that a later release puts there would read.
${CC:-cc} -Wpadded -Werror -fsyntax-only -x c prefix/include/rayfeed.h

declared=$(grep -oP '^RF_API .*?\Krf_\w+(?=\()' prefix/include/rayfeed.h | sort)
exported=$(nm -D --defined-only "$library" | awk '$2 != "A" { sub(/@.*/, ""); print $3 }' | sort)
diff <(echo "$declared") <(echo "$exported") || fail "the exports (>) are not the header's (<)"

if nm -D --defined-only "$library" | grep -P ' T (?!\w+@@RAYFEED_[0-9.]+$)'; then
    fail "these exports have no version"
fi

# The archive cannot hide its symbols, so they must keep clear of a user's.
if nm -g --defined-only --demangle "$libdir/librayfeed.a" | grep -P ' [BDRT] (?!rf_|__)'; then
    fail "the static library has symbols without the prefix"
fi
if readelf -d "$library" | grep -E 'NEEDED.*lib(cuda|stdc\+\+)'; then
    fail "the library would not load on a machine with only C libraries"
fi

shopt -s nullglob
for program in prefix/bin/*; do
    "$program" --help >/dev/null || fail "$program does not run where it was installed"
done

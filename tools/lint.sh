#!/usr/bin/env bash
# Checks the format and runs the linters on all code, tests included.
#
#   tools/lint.sh [BUILD_DIR]      a folder configured with -DRAYFEED_TESTS=ON; build/ by default
set -euo pipefail
build=$(realpath "${1:-$(dirname "$0")/../build}")
cd "$(dirname "$0")/.."
source tools/setup.sh

# Each release of these formats and warns a little differently.
llvm=14
python_tools=(ruff==0.14.0 mypy==1.18.2 numpy==2.1.3)

sources() {
    git ls-files --cached --others --exclude-standard -- "$@"
}

rayfeed_require git "clang-format-$llvm" "clang-tidy-$llvm" shellcheck
venv=$rayfeed_environments/lint
rayfeed_venv "$venv" "${python_tools[@]}"

status=0
# check TITLE COMMAND...
check() {
    echo "lint: $1"
    "${@:2}" || status=1
}

mapfile -t files < <(sources '*.c' '*.h' '*.cpp' '*.cu' '*.cuh')
check format "clang-format-$llvm" --dry-run --Werror "${files[@]}"

mapfile -t files < <(sources '*.sh' .ci/run)
check shell shellcheck "${files[@]}"

check Python "$venv/bin/ruff" check --quiet
check 'Python format' "$venv/bin/ruff" format --quiet --diff
mapfile -t files < <(sources '*.py' ':!tests')
check 'Python types' "$venv/bin/mypy" --strict "${files[@]}"

# LLVM 14 cannot parse the headers of CUDA 12 or 13, so .cu files have only nvcc's warnings. The
# arithmetic in the kernels is in headers that the CPU back end includes, and is checked there.
unbuilt=()
if ! grep -q RF_WITH_CUDA "$build/compile_commands.json"; then
    echo "lint: skipping cuda/, which $build was configured without"
    unbuilt=(':!cuda')
fi
check C xargs -P "$(nproc)" -n 1 "clang-tidy-$llvm" --quiet -p "$build" \
    --extra-arg=-fno-caret-diagnostics < <(sources '*.c' "${unbuilt[@]}")
exit $status

#!/usr/bin/env bash
# The slow tier: the checks that tests/run.sh and .ci/run leave out. It installs what is missing.
#
#   tests/slow.sh [PART...]      all of them by default
#
#   scale           the tests of the programs and of the package that are marked "scale"
#   address         the library and the programs under AddressSanitizer and UBSan, without CUDA
#   thread          likewise under ThreadSanitizer
#   architectures   compiles the kernels for every family of GPUs, with warnings as errors
#   wheel           builds the wheel, installs it in each way, and runs tests/python on it
#   trainers        the adapters in that wheel, beside nerfstudio, gsplat and nerfacc
#
# The last two need micromamba, mamba or conda, and about 10 GB in build/environments/ or
# $RAYFEED_ENVIRONMENTS. The variables of tests/run.sh apply here too.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

all_parts=(scale address thread architectures wheel trainers)
parts=("$@")
(($#)) || parts=("${all_parts[@]}")
for part in "${parts[@]}"; do
    if [[ " ${all_parts[*]} " != *" $part "* ]]; then
        echo "usage: $0 [PART...], of which there are: ${all_parts[*]}" >&2
        exit 2
    fi
done

skipped=77

compile_for_every_architecture() {
    local build=build/architectures
    rayfeed_configure $build -DRAYFEED_WERROR=ON || return
    grep -q RF_WITH_CUDA $build/compile_commands.json || return $skipped
    cmake --build $build --parallel "$(nproc)" --target rayfeed rayfeed_model
}

# The wheel is built once, by the first part that needs it.
test_with_wheel() {
    if [[ -z ${wheel-} ]]; then
        rm -rf build/wheel/dist && tools/wheel.sh build/wheel/dist || return
        wheel=$(echo build/wheel/dist/*.whl)
    fi
    tests/integration/run.sh "$wheel" "$@"
}

run_part() {
    local installing=tests/integration/test_wheel.py
    case $1 in
    scale)
        rayfeed_require_for_tests && rayfeed_build build -DRAYFEED_TESTS=ON -DRAYFEED_TOOLS=ON &&
            rayfeed_pytest build --scale -m scale tests/cli &&
            PYTHONPATH=$PWD/python:$PYTHONPATH rayfeed_pytest build --scale -m scale tests/python
        ;;
    address | thread) tests/sanitize.sh "$1" -DRAYFEED_WERROR=ON ;;
    architectures) compile_for_every_architecture ;;
    wheel) test_with_wheel $installing tests/python -m 'not scale' ;;
    trainers)
        rayfeed_build build -DRAYFEED_TOOLS=ON &&
            test_with_wheel tests/integration --ignore $installing
        ;;
    esac
}

status=0
summary=()
for part in "${parts[@]}"; do
    echo "== $part"
    started=$SECONDS result=0
    run_part "$part" || result=$?
    case $result in
    0) outcome=passed ;;
    "$skipped") outcome="skipped, since there is no CUDA Toolkit" ;;
    *) outcome=FAILED status=1 ;;
    esac
    summary+=("$(printf '%-14s %5d s: %s' "$part" $((SECONDS - started)) "$outcome")")
done
printf '%s\n' "${summary[@]}"
exit $status

#!/usr/bin/env bash
# Builds a wheel that needs only glibc 2.28 and, for the GPU, a CUDA 12 driver.
#
#   tools/wheel.sh [FOLDER]      the wheel goes into FOLDER; dist/ by default
#
# It needs micromamba, mamba or conda, which fetches the compilers, CUDA and the libraries from
# conda-forge into build/environments/, or $RAYFEED_ENVIRONMENTS. Nothing of this machine's own
# toolchain gets into the wheel.
set -euo pipefail
destination=$(realpath -m "${1:-$(dirname "$0")/../dist}")
cd "$(dirname "$0")/.."
source tools/setup.sh

work=$PWD/build/wheel
environment=$rayfeed_environments/wheel
recipe=tools/wheel-environment.yml

if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "tools/wheel.sh needs micromamba, mamba or conda on the PATH" >&2
    exit 1
fi
if ! cmp --silent $recipe "$environment/recipe.yml"; then
    rm -rf "$work" "$environment"
    "$conda" env create --quiet --yes --prefix "$environment" --file $recipe >&2
    cp $recipe "$environment/recipe.yml"
fi

within() {
    env -u PYTHONPATH -u PKG_CONFIG_PATH -u LD_LIBRARY_PATH \
        "$conda" run --prefix "$environment" "$@" >&2
}

rm -rf "$work"/{plain,repaired,unpacked}
# Without conda's CUDAARCHS, there is code for each family of GPUs and not for each model.
within env -u CUDAARCHS python -m pip wheel . --no-deps --wheel-dir "$work/plain" \
    --config-settings build-dir="$work/cmake" \
    --config-settings cmake.define.RAYFEED_CUDA=ON \
    --config-settings cmake.define.CMAKE_CUDA_COMPILER="$environment/bin/nvcc"
within auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat \
    --exclude 'libOpenEXR*' --exclude 'libIex*' --exclude 'libIlmThread*' --exclude 'libImath*' \
    --wheel-dir "$work/repaired" "$work"/plain/*.whl
within wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl
unpacked=$(echo "$work"/unpacked/*)

# Every build of OpenEXR needs a newer libstdc++ than systems with glibc 2.28 have. So it comes
# with one, in a folder that only packimages searches, where no Python process can meet it.
packimages=$unpacked/rayfeed/_bundled/bin/packimages
private=$unpacked/rayfeed/_bundled/lib/packimages
mkdir "$private"
LD_LIBRARY_PATH=$environment/lib ldd "$packimages" |
    sed -n 's/.* => \(.*\) (0x.*/\1/p' | grep -F "$environment/" |
    xargs --delimiter '\n' cp --dereference --target-directory "$private"
within x86_64-conda-linux-gnu-strip --strip-unneeded "$private"/libstdc++* "$private"/libgcc*
# shellcheck disable=SC2016 # the dynamic loader expands $ORIGIN
within patchelf --force-rpath --add-rpath '$ORIGIN/../lib/packimages' "$packimages"

within python tools/wheel_licenses.py "$environment" "$unpacked"
mkdir -p "$destination"
within wheel pack --dest-dir "$destination" "$unpacked"

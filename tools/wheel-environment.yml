# What tools/wheel.sh builds with. The sysroot sets the oldest glibc that the wheel runs on.
# CUDA 12.8 is the first toolkit that knows Blackwell, and its programs run on every CUDA 12 driver.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - sysroot_linux-64=2.28
  - gcc_linux-64=13
  - gxx_linux-64=13
  - cuda-version=12.8
  - cuda-nvcc
  - cuda-cudart-static
  - cmake
  - ninja
  - pkg-config
  - python=3.12
  - pip
  - json-c=0.18
  - libjpeg-turbo=3.1
  - libpng=1.6
  - libtiff=4.7
  - liburing=2.12
  - libutf8proc=2.11
  - libwebp-base=1.6
  - libzip=1.11
  - openexr=3.3
  - xxhash=0.8
  - zstd=1.5
  # For libtiff. Later builds need a newer libstdc++ than systems with glibc 2.28 have.
  - lerc=4.0.0=h27087fc_0
  # Named by the pkg-config files of the libraries above.
  - bzip2
  - liblzma-devel
  - zlib
  - pip:
      - auditwheel==6.4.2
      - patchelf==0.17.2.4
      - wheel==0.45.1

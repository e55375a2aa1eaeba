# Everything Heddle's build needs, in one prefix, without root.
name: heddle
channels:
  - conda-forge
dependencies:
  # Build tools. This Bazel package also decides the Abseil and protobuf versions.
  - bazel=7.7.1
  - buildifier=8.5.1
  - gxx=14.4.0
  - sysroot_linux-64=2.28
  # To build the runtime that goes into libraries for 64-bit Arm.
  - sysroot_linux-aarch64=2.28
  # PoCL 7.1 holds the whole LLVM family at 19.
  - clangxx=19.1.7
  - clang-tools=19.1.7
  - compiler-rt=19.1.7
  - lld=19.1.7
  - llvmdev=19.1.7
  # Libraries.
  - libabseil=20260107.1
  - libprotobuf=6.33.5
  - gtest=1.17.0
  - gmock=1.17.0
  - benchmark=1.9.5
  - isl=0.27=imath32* # The build without GMP.
  - dlpack=1.3
  - libpng=1.6.59
  - libjpeg-turbo=3.2.0
  # OpenCL.
  - opencl-headers=2025.06.13
  - ocl-icd=2.3.4
  - pocl-cpu=7.1
  # CUDA. cuda.h is in cuda-cudart-dev.
  - cuda-version=13.0
  - cuda-nvrtc-dev=13.0.88
  - cuda-cudart-dev=13.0.96
  # Only for tests: CuTe's kernels check the simulator.
  - cutlass=4.3.5

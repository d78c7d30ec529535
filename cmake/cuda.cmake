# Settles RAYFEED_CUDA. With a usable toolkit, enables the language and sets RAYFEED_WITH_CUDA.

# Sets `problem` to why nvcc cannot be used, or to nothing. enable_language() would stop the whole
# configuration instead, over something as common as a host compiler that is too new.
function(rayfeed_probe_nvcc nvcc problem)
  set(${problem} "" PARENT_SCOPE)
  if(NOT nvcc)
    set(${problem} "no CUDA Toolkit was found (set CUDACXX to its nvcc)" PARENT_SCOPE)
    return()
  endif()

  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner ERROR_QUIET)
  if(NOT banner MATCHES "release ([0-9]+)\\." OR CMAKE_MATCH_1 LESS 12)
    set(${problem} "${nvcc} is not from CUDA 12 or later (set CUDACXX to one that is)"
        PARENT_SCOPE)
    return()
  endif()

  separate_arguments(flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS} $ENV{CUDAFLAGS}")
  if(DEFINED ENV{CUDAHOSTCXX})
    list(APPEND flags -ccbin $ENV{CUDAHOSTCXX})
  elseif(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND flags -ccbin ${CMAKE_CUDA_HOST_COMPILER})
  endif()
  set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/nvcc_probe)
  file(WRITE ${probe}.cu "__global__ void probe() {}\n")
  execute_process(COMMAND ${nvcc} ${flags} -c ${probe}.cu -o ${probe}.o
                  RESULT_VARIABLE failed OUTPUT_FILE ${probe}.log ERROR_FILE ${probe}.log)
  if(failed)
    set(${problem} "${nvcc} cannot compile a kernel (see ${probe}.log)" PARENT_SCOPE)
  endif()
endfunction()

# Machine code for each family that the toolkit knows, and the oldest one's PTX for every other GPU.
function(rayfeed_default_architectures nvcc result)
  execute_process(COMMAND ${nvcc} --list-gpu-arch OUTPUT_VARIABLE known)
  foreach(family 70 75 80 90 100 110 120)
    if(known MATCHES "compute_${family}(\n|$)")
      list(APPEND families ${family})
    endif()
  endforeach()
  list(GET families 0 oldest)
  list(TRANSFORM families APPEND -real)
  set(${result} ${families} ${oldest}-virtual PARENT_SCOPE)
endfunction()

set(RAYFEED_WITH_CUDA OFF)
if(NOT RAYFEED_CUDA)
  message(STATUS "rayfeed: building for the CPU only, since RAYFEED_CUDA is OFF")
  return()
endif()

if(CMAKE_CUDA_COMPILER)
  set(nvcc ${CMAKE_CUDA_COMPILER})
elseif(DEFINED ENV{CUDACXX})
  set(nvcc $ENV{CUDACXX})
else()
  find_program(nvcc nvcc NO_CACHE HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH ENV CUDA_HOME
               PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin)
endif()

rayfeed_probe_nvcc("${nvcc}" problem)
string(TOUPPER ${RAYFEED_CUDA} choice)
if(problem AND choice STREQUAL "AUTO")
  message(STATUS "rayfeed: building for the CPU only, since ${problem}")
  return()
elseif(problem)
  message(FATAL_ERROR "RAYFEED_CUDA is ${RAYFEED_CUDA}, but ${problem}")
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # Conda lists in CUDAARCHS every GPU that nvcc knows, but the kernels need Volta or later.
  set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}")
  list(FILTER CMAKE_CUDA_ARCHITECTURES EXCLUDE REGEX "^[56][0-9](-|$)")
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    rayfeed_default_architectures(${nvcc} CMAKE_CUDA_ARCHITECTURES)
  endif()
endif()
set(CMAKE_CUDA_COMPILER ${nvcc} CACHE FILEPATH "CUDA compiler")
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
set(RAYFEED_WITH_CUDA ON)
message(STATUS "rayfeed: building with CUDA ${CMAKE_CUDA_COMPILER_VERSION}"
               " for ${CMAKE_CUDA_ARCHITECTURES}")

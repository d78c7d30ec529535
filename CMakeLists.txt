cmake_minimum_required(VERSION 3.22)
project(rayfeed VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Streams the rays of large posed-image captures to NeRF trainers")

set(RAYFEED_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set_property(CACHE RAYFEED_CUDA PROPERTY STRINGS AUTO ON OFF)
option(RAYFEED_TOOLS "Build packimages and the other programs" ON)
option(RAYFEED_TESTS "Build the tests" OFF)
option(RAYFEED_FUZZ "Link the fuzz targets with libFuzzer, as tests/fuzz/run.sh does" OFF)
option(RAYFEED_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Programs find the library relative to themselves, so both trees can be moved.
include(GNUInstallDirs)
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
list(APPEND CMAKE_INSTALL_RPATH "$ORIGIN/${lib_from_bin}" "$ORIGIN/../lib")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

include_directories(support)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wvla>"
                    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
if(RAYFEED_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Werror>
                      $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/cuda.cmake)

add_subdirectory(loader)
if(RAYFEED_WITH_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(python)
if(RAYFEED_TOOLS)
  enable_language(CXX) # for the one file that calls OpenEXR
  add_subdirectory(tools)
  add_subdirectory(bench)
endif()
if(RAYFEED_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  if(RAYFEED_TOOLS)
    add_subdirectory(tests/fuzz)
  endif()
endif()
include(cmake/install.cmake)
if(SKBUILD)
  include(cmake/python.cmake)
endif()

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Linked statically, so that a suite can be copied to a machine with a GPU and run there.
file(GLOB support_sources CONFIGURE_DEPENDS library/support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC library)
target_link_libraries(test_support PUBLIC rayfeed::static PkgConfig::CMOCKA Threads::Threads m)

function(add_suite_program name source)
  add_executable(test-${name} ${source})
  target_link_libraries(test-${name} PRIVATE test_support)
endfunction()

function(register_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

foreach(suite arguments io_fallback reuse store struct_sizes verify writer)
  add_suite_program(${suite} library/${suite}.c)
  register_test(${suite} test-${suite})
endforeach()

foreach(suite backgrounds batches box budget concurrency coverage damage determinism epochs
              footprint geometry grid_state grid_unseen grid_update march_bad_input march_capacity
              march_samples march_stream patches reposing resume stream_kinds view_filters
              view_streams views)
  add_suite_program(${suite} library/${suite}.c)
  register_test(${suite}-cpu test-${suite} cpu)
  register_test(${suite}-cuda test-${suite} cuda)
  set_tests_properties(${suite}-cuda PROPERTIES RESOURCE_LOCK gpu)
endforeach()

if(RAYFEED_WITH_CUDA)
  add_suite_program(cuda_streams library/cuda_streams.c)
  target_include_directories(test-cuda_streams SYSTEM PRIVATE
    ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  register_test(streams-cuda test-cuda_streams cuda)
endif()

# These see the library's private headers.
file(GLOB internal_sources CONFIGURE_DEPENDS internal/*.c)
foreach(source ${internal_sources})
  get_filename_component(suite ${source} NAME_WE)
  add_suite_program(internal-${suite} ${source})
  target_include_directories(test-internal-${suite} PRIVATE ${PROJECT_SOURCE_DIR}/loader)
  register_test(internal-${suite} test-internal-${suite})
endforeach()

register_test(package ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${PROJECT_BINARY_DIR})
# Puts the package test's program into compile_commands.json, for clang-tidy.
add_library(package_user OBJECT package/user.c)
target_link_libraries(package_user PRIVATE rayfeed::rayfeed)

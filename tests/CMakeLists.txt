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
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1800)
  # Some tests count the card's free memory, so no two may use it at once.
  if(name MATCHES "-cuda$")
    set_tests_properties(${name} PROPERTIES RESOURCE_LOCK gpu)
  endif()
endfunction()

foreach(suite arguments io_fallback jpeg layers read_limits restrictions reuse store struct_sizes
              verify writer)
  add_suite_program(${suite} library/${suite}.c)
  register_test(${suite} test-${suite})
endforeach()
# libjpeg-turbo's C code overflows sooner than its vector code, and other processors run it.
register_test(jpeg-without-simd ${CMAKE_COMMAND} -E env JSIMD_FORCENONE=1 $<TARGET_FILE:test-jpeg>)

foreach(suite backgrounds batches box budget concurrency coverage damage determinism epochs
              footprint geometry grid_state grid_unseen grid_update jpeg_rays jpeg_views
              hdr layer_rays layer_views
              march_bad_input march_capacity march_samples march_stream patches reposing resume
              stream_kinds view_filters view_requests view_sizes view_streams views)
  add_suite_program(${suite} library/${suite}.c)
  register_test(${suite}-cpu test-${suite} cpu)
  register_test(${suite}-cuda test-${suite} cuda)
endforeach()

if(RAYFEED_WITH_CUDA)
  foreach(suite cuda_streams graph_capture)
    add_suite_program(${suite} library/${suite}.c)
    target_include_directories(test-${suite} SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
    register_test(${suite}-cuda test-${suite} cuda)
  endforeach()
endif()
add_subdirectory(stand_in)

# These see the library's private headers.
file(GLOB internal_sources CONFIGURE_DEPENDS internal/*.c)
foreach(source ${internal_sources})
  get_filename_component(suite ${source} NAME_WE)
  add_suite_program(internal-${suite} ${source})
  target_include_directories(test-internal-${suite} PRIVATE ${PROJECT_SOURCE_DIR}/loader)
  register_test(internal-${suite} test-internal-${suite})
endforeach()

# The second program has its own copies of the vectorised files, which the linker takes first.
add_suite_program(digests library/digests.c)
add_suite_program(digests-portable library/digests.c)
get_target_property(library_sources rayfeed_objects SOURCES)
foreach(source ${library_sources})
  file(STRINGS ${source} vectorised REGEX "^RF_VECTORISED")
  if(vectorised)
    target_sources(test-digests-portable PRIVATE ${source})
  endif()
endforeach()
target_compile_options(test-digests-portable PRIVATE
  -DRF_PORTABLE $<TARGET_PROPERTY:rayfeed_objects,COMPILE_OPTIONS>)
target_include_directories(test-digests-portable PRIVATE ${PROJECT_SOURCE_DIR}/loader)
register_test(portable sh -c [[chosen=$("$0") && portable=$("$1") && [ "$chosen" = "$portable" ] ]]
  $<TARGET_FILE:test-digests> $<TARGET_FILE:test-digests-portable>)

# Linking sends the library's calls of these to stand-ins that can fail.
set(wrapped rf_cpu_backend
  malloc calloc realloc posix_memalign strdup asprintf __asprintf_chk free mmap64 munmap
  ZSTD_createCCtx ZSTD_createDCtx pthread_create pthread_join
  open64 close pread64 pwrite64 ftruncate64 fsync rename
  fopen64 sched_getaffinity
  io_uring_queue_init io_uring_queue_exit io_uring_submit __io_uring_get_cqe)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
file(GLOB fault_sources CONFIGURE_DEPENDS internal/faults/*.c)
add_suite_program(faults "${fault_sources}")
target_include_directories(test-faults PRIVATE ${PROJECT_SOURCE_DIR}/loader)
target_link_options(test-faults PRIVATE ${wrapped})
# Only in a static libjpeg does the linker reach the calls of malloc.
find_library(RAYFEED_STATIC_JPEG libjpeg.a HINTS ${LOADER_DEPENDENCIES_LIBRARY_DIRS})
if(RAYFEED_STATIC_JPEG)
  target_compile_definitions(test-faults PRIVATE WITH_STATIC_JPEG)
  target_link_options(test-faults PRIVATE
    LINKER:--whole-archive,${RAYFEED_STATIC_JPEG},--no-whole-archive)
endif()
foreach(codec levels jpeg)
  register_test(faults-${codec} test-faults ${codec})
  set_tests_properties(faults-${codec} PROPERTIES COST 1) # the longest, so they start first
endforeach()

register_test(package ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${PROJECT_BINARY_DIR})
# Puts the package test's program into compile_commands.json, for clang-tidy.
add_library(package_user OBJECT package/user.c)
target_link_libraries(package_user PRIVATE rayfeed::rayfeed)

# For tests/cli.
add_executable(print_points cli/print_points.c)
target_link_libraries(print_points PRIVATE rayfeed::static)
add_library(stop_at_step MODULE cli/stop_at_step.c)
target_link_libraries(stop_at_step PRIVATE ${CMAKE_DL_LIBS})

pkg_check_modules(BENCH_DEPENDENCIES REQUIRED IMPORTED_TARGET libjpeg liburing libzstd)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(rayfeed-bench ${sources})
target_include_directories(rayfeed-bench PRIVATE .)
target_link_libraries(rayfeed-bench
  PRIVATE rayfeed_cli PkgConfig::BENCH_DEPENDENCIES Threads::Threads m)

if(RAYFEED_WITH_CUDA)
  target_compile_definitions(rayfeed-bench PRIVATE BENCH_WITH_CUDA)
  target_include_directories(rayfeed-bench SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(rayfeed-bench PRIVATE ${RAYFEED_CUDART} ${CMAKE_DL_LIBS} rt)
endif()
install(TARGETS rayfeed-bench)

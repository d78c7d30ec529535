file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(rayfeed-bench ${sources})
target_link_libraries(rayfeed-bench PRIVATE rayfeed_cli rayfeed::rayfeed Threads::Threads m)
install(TARGETS rayfeed-bench)

add_executable(rayfeed-bench main.c measure.c report.c)
target_link_libraries(rayfeed-bench PRIVATE rayfeed_cli rayfeed::rayfeed m)
install(TARGETS rayfeed-bench)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
# The library has the target name "rayfeed".
add_executable(rayfeed_program ${sources})
target_include_directories(rayfeed_program PRIVATE .)
set_target_properties(rayfeed_program PROPERTIES OUTPUT_NAME rayfeed)
target_link_libraries(rayfeed_program PRIVATE rayfeed_cli m)
install(TARGETS rayfeed_program)

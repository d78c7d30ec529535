# The library has the target name "rayfeed".
add_executable(rayfeed_program
  main.c export.c export_names.c info.c nerfstudio.c plan.c sample.c verify.c)
set_target_properties(rayfeed_program PROPERTIES OUTPUT_NAME rayfeed)
target_link_libraries(rayfeed_program PRIVATE rayfeed_cli rayfeed::rayfeed)
install(TARGETS rayfeed_program)

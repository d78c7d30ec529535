pkg_check_modules(CLI_JSON REQUIRED IMPORTED_TARGET GLOBAL json-c>=0.14)
pkg_check_modules(CLI_PNG REQUIRED IMPORTED_TARGET GLOBAL libpng)

add_library(rayfeed_cli STATIC
  cli.c cli_values.c files.c json_output.c parallel.c picture.c stream_options.c)
target_include_directories(rayfeed_cli PUBLIC .)
target_link_libraries(rayfeed_cli
  PUBLIC rayfeed::rayfeed PkgConfig::CLI_JSON
  PRIVATE PkgConfig::CLI_PNG Threads::Threads)

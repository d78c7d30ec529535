pkg_check_modules(CLI_JSON REQUIRED IMPORTED_TARGET GLOBAL json-c>=0.14)
pkg_check_modules(CLI_PNG REQUIRED IMPORTED_TARGET GLOBAL libpng)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rayfeed_cli STATIC ${sources})
target_include_directories(rayfeed_cli PUBLIC .)
target_link_libraries(rayfeed_cli
  PUBLIC rayfeed::rayfeed PkgConfig::CLI_JSON
  PRIVATE PkgConfig::CLI_PNG Threads::Threads)

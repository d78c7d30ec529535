add_library(rayfeed_cli STATIC cli.c cli_values.c)
target_include_directories(rayfeed_cli PUBLIC .)
target_link_libraries(rayfeed_cli PUBLIC rayfeed::rayfeed)

add_library(rayfeed INTERFACE)
target_include_directories(rayfeed INTERFACE include)
add_library(rayfeed::rayfeed ALIAS rayfeed)

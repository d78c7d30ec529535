add_subdirectory(common)
add_subdirectory(demo)
add_subdirectory(packimages)
add_subdirectory(rayfeed)

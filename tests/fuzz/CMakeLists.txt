set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)

add_library(fuzz_driver STATIC fuzz.c)
if(RAYFEED_FUZZ)
  target_link_options(fuzz_driver INTERFACE -fsanitize=fuzzer)
else()
  target_sources(fuzz_driver PRIVATE replay.c)
endif()

add_executable(fuzz-store store.c no_checksums.c)
target_link_libraries(fuzz-store PRIVATE fuzz_driver rayfeed::static)

add_executable(write-store-seeds store_seeds.c no_checksums.c)
target_link_libraries(write-store-seeds PRIVATE test_support)

add_executable(fuzz-jpeg jpeg.c)
target_link_libraries(fuzz-jpeg PRIVATE fuzz_driver rayfeed::static)

add_executable(fuzz-tile tile.c)
target_link_libraries(fuzz-tile PRIVATE fuzz_driver rayfeed::static)

add_executable(write-tile-seeds tile_seeds.c)
target_link_libraries(write-tile-seeds PRIVATE test_support)

foreach(program fuzz-tile write-tile-seeds)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/loader)
endforeach()

add_executable(fuzz-ply ply.c)
target_link_libraries(fuzz-ply PRIVATE fuzz_driver packimages_parts)

add_executable(fuzz-torch torch.c)
target_link_libraries(fuzz-torch PRIVATE fuzz_driver packimages_parts)

add_executable(fuzz-image image.c)
target_link_libraries(fuzz-image PRIVATE fuzz_driver packimages_parts)
target_link_options(fuzz-image PRIVATE LINKER:--wrap=malloc)

foreach(target transforms colmap-binary colmap-text nsvf idr llff
               meganerf eyeful sdfstudio neus2 mvsnet polycam nerfies)
  string(REGEX REPLACE "-.*" "" format ${target})
  add_executable(fuzz-${target} dataset.c)
  target_compile_definitions(fuzz-${target} PRIVATE FORMAT="${format}")
  target_link_libraries(fuzz-${target} PRIVATE fuzz_driver packimages_parts)
endforeach()

# All that run.sh needs.
get_directory_property(fuzz_programs BUILDSYSTEM_TARGETS)
add_custom_target(fuzz-programs)
add_dependencies(fuzz-programs ${fuzz_programs})

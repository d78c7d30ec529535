pkg_check_modules(PACKIMAGES_LIBRARIES REQUIRED IMPORTED_TARGET
  libjpeg libpng libtiff-4 libutf8proc libwebp libwebpdemux libxxhash libzip OpenEXR>=2.4 zlib)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(packimages_parts STATIC ${sources})
target_include_directories(packimages_parts PUBLIC .)
target_link_libraries(packimages_parts PUBLIC
  rayfeed_cli PkgConfig::PACKIMAGES_LIBRARIES Threads::Threads m)

add_executable(packimages main.c)
target_link_libraries(packimages PRIVATE packimages_parts)
install(TARGETS packimages)

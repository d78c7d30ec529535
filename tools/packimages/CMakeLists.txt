pkg_check_modules(PACKIMAGES_LIBRARIES REQUIRED IMPORTED_TARGET
  json-c libjpeg libpng libtiff-4 libwebp libwebpdemux libxxhash libzip)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(packimages ${sources})
target_include_directories(packimages PRIVATE .)
target_link_libraries(packimages PRIVATE
  rayfeed::rayfeed rayfeed_cli PkgConfig::PACKIMAGES_LIBRARIES Threads::Threads m)
install(TARGETS packimages)

pkg_check_modules(PACKIMAGES_LIBRARIES REQUIRED IMPORTED_TARGET json-c libjpeg libpng)

add_executable(packimages
  alloc.c
  check.c
  dataset.c
  interrupt.c
  locate.c
  main.c
  pack.c
  paths.c
  pipeline.c
  progress.c
  summary.c
  codecs/image.c
  codecs/jpeg.c
  codecs/png.c
  formats/colmap.c
  formats/colmap_binary.c
  formats/colmap_model.c
  formats/colmap_text.c
  formats/format.c
  formats/json_file.c
  formats/text_file.c
  formats/transforms.c
  formats/transforms_camera.c
  formats/transforms_scene.c
  formats/transforms_unsupported.c)
target_include_directories(packimages PRIVATE .)
target_link_libraries(packimages PRIVATE
  rayfeed::rayfeed rayfeed_cli PkgConfig::PACKIMAGES_LIBRARIES Threads::Threads m)
install(TARGETS packimages)

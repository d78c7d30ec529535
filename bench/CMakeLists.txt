# The survey writes its store as packimages does, and shares the demo's vectors.
set(packimages ${PROJECT_SOURCE_DIR}/tools/packimages)

add_executable(rayfeed-bench
  main.c
  measure.c
  report.c
  survey/flight.c
  survey/noise.c
  survey/render.c
  survey/survey.c
  survey/terrain.c
  ${packimages}/alloc.c
  ${packimages}/interrupt.c
  ${packimages}/pipeline.c
  ${packimages}/progress.c)
target_include_directories(rayfeed-bench PRIVATE ${packimages} ${PROJECT_SOURCE_DIR}/tools/demo)
target_link_libraries(rayfeed-bench PRIVATE rayfeed_cli rayfeed::rayfeed Threads::Threads m)
install(TARGETS rayfeed-bench)

add_executable(rayfeed-demo-scene main.c scene.c)
target_link_libraries(rayfeed-demo-scene PRIVATE rayfeed_cli m)

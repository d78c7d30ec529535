# The library with its real CUDA back end, on a stand-in for CUDA. It needs no toolkit and no GPU.
file(GLOB sources CONFIGURE_DEPENDS runtime/*.c ${PROJECT_SOURCE_DIR}/cuda/*.c)
add_library(stand_in_objects OBJECT ${sources} ${PROJECT_SOURCE_DIR}/loader/devices/device.c)
set_target_properties(stand_in_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(stand_in_objects PRIVATE RF_WITH_CUDA)
target_include_directories(stand_in_objects PUBLIC runtime
  PRIVATE ${PROJECT_SOURCE_DIR}/cuda $<TARGET_PROPERTY:rayfeed_objects,INCLUDE_DIRECTORIES>)
set(wrap_driver LINKER:--wrap=dlopen,--wrap=dlsym)
target_link_options(stand_in_objects INTERFACE ${wrap_driver})

# The linker takes these objects before the static library's.
add_suite_program(stand_in-several_gpus several_gpus.c)
add_suite_program(stand_in-graph_capture ../library/graph_capture.c)
target_compile_definitions(test-stand_in-several_gpus PRIVATE
  PUBLIC_HEADER="${PROJECT_SOURCE_DIR}/loader/include/rayfeed.h")
foreach(suite stand_in-several_gpus stand_in-graph_capture)
  target_link_libraries(test-${suite} PRIVATE stand_in_objects)
  register_test(${suite} test-${suite} cuda)
endforeach()

# Workers decode layers ahead while others wait for the device, which the CPU never makes them do.
add_suite_program(stand_in-layer_rays ../library/layer_rays.c)
target_link_libraries(test-stand_in-layer_rays PRIVATE stand_in_objects)
register_test(stand_in-layer_rays ${CMAKE_COMMAND} -E env STAND_IN_EVENT_MICROSECONDS=300
  $<TARGET_FILE:test-stand_in-layer_rays> cuda "*window*")

add_suite_program(stand_in-without_cuda
  "without_cuda.c;runtime/devices.c;${PROJECT_SOURCE_DIR}/loader/devices/device.c")
target_include_directories(test-stand_in-without_cuda PRIVATE runtime ${PROJECT_SOURCE_DIR}/loader)
target_link_options(test-stand_in-without_cuda PRIVATE ${wrap_driver})
register_test(stand_in-without_cuda test-stand_in-without_cuda)

# For tests/python, which takes the folder stand_in/ for a build.
add_library(stand_in_library SHARED
  "$<FILTER:$<TARGET_OBJECTS:rayfeed_objects>,EXCLUDE,(/cuda/[^/]+|/devices/device[.]c)[.]o$>")
target_link_libraries(stand_in_library PRIVATE stand_in_objects
  $<TARGET_PROPERTY:rayfeed,LINK_LIBRARIES>)
target_link_options(stand_in_library PRIVATE LINKER:-Bsymbolic)
add_dependencies(stand_in_library rayfeed_objects)
add_library(stand_in_dlpack MODULE ${PROJECT_SOURCE_DIR}/python/dlpack_exporter.c)
set_target_properties(stand_in_library PROPERTIES OUTPUT_NAME rayfeed SOVERSION 0)
set_target_properties(stand_in_dlpack PROPERTIES OUTPUT_NAME rayfeed_dlpack)
set_target_properties(stand_in_library stand_in_dlpack PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_in/lib)

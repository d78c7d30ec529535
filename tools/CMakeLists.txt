add_subdirectory(common)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/packimages/CMakeLists.txt)
  add_subdirectory(packimages)
endif()

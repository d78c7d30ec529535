pkg_check_modules(LOADER_DEPENDENCIES REQUIRED libjpeg libzstd liburing libxxhash)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(rayfeed_objects OBJECT ${sources})
target_include_directories(rayfeed_objects PRIVATE . include)
target_include_directories(rayfeed_objects SYSTEM PRIVATE ${LOADER_DEPENDENCIES_INCLUDE_DIRS})
set_target_properties(rayfeed_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  C_VISIBILITY_PRESET hidden)
# Without fused multiply-add, every CPU and GPU rounds a ray in the same way.
target_compile_options(rayfeed_objects PRIVATE
  "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-math-errno>")

add_library(rayfeed SHARED $<TARGET_OBJECTS:rayfeed_objects>)
add_library(rayfeed_static STATIC $<TARGET_OBJECTS:rayfeed_objects>)
add_library(rayfeed::rayfeed ALIAS rayfeed)
add_library(rayfeed::static ALIAS rayfeed_static)

foreach(library rayfeed rayfeed_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME rayfeed LINKER_LANGUAGE C)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE
    ${LOADER_DEPENDENCIES_LINK_LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS} m)
endforeach()

set(export_map ${CMAKE_CURRENT_SOURCE_DIR}/rayfeed.map)
set_target_properties(rayfeed_static PROPERTIES EXPORT_NAME static)
set_target_properties(rayfeed PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${export_map})
target_link_options(rayfeed PRIVATE LINKER:--version-script=${export_map} LINKER:--as-needed)

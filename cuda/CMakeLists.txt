file(GLOB sources CONFIGURE_DEPENDS *.c *.cu)
target_sources(rayfeed_objects PRIVATE ${sources})
target_compile_definitions(rayfeed_objects PRIVATE RF_WITH_CUDA)
target_include_directories(rayfeed_objects SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
set_target_properties(rayfeed_objects PROPERTIES CUDA_VISIBILITY_PRESET hidden)

# --fmad=false gives the CPU's rays, bit for bit. The other two keep libstdc++ out of a C library:
# the only static that nvcc guards is a kernel's handle, which is harmless to look up twice.
target_compile_options(rayfeed_objects PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-fno-exceptions,-fno-threadsafe-statics>")

# By its path, so that users of the installed static library need no CUDA support in their build.
find_library(RAYFEED_CUDART cudart_static REQUIRED
             HINTS ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES})
foreach(library rayfeed rayfeed_static)
  target_link_libraries(${library} PRIVATE ${RAYFEED_CUDART} ${CMAKE_DL_LIBS} rt)
endforeach()

add_library(rayfeed_model STATIC model/cpu.c model/cpu_network.c model/model.c)
target_link_libraries(rayfeed_model PUBLIC rayfeed_cli m)
target_compile_options(rayfeed_model PRIVATE
  "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=fast;-fno-math-errno;-fno-trapping-math>")

if(RAYFEED_WITH_CUDA)
  target_sources(rayfeed_model PRIVATE model/cuda.cu)
  target_compile_definitions(rayfeed_model PRIVATE TRAIN_WITH_CUDA)
  # As in the library, these keep libstdc++ out of a C program.
  target_compile_options(rayfeed_model PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-exceptions,-fno-threadsafe-statics>")
  target_link_libraries(rayfeed_model PRIVATE ${RAYFEED_CUDART} ${CMAKE_DL_LIBS} rt)
endif()

add_executable(rayfeed-train
  evaluate.c main.c report.c scene.c settings.c train.c trainer.c uniform.c)
add_executable(rayfeed-train-gradients check_gradients.c)
foreach(program rayfeed-train rayfeed-train-gradients)
  target_link_libraries(${program} PRIVATE rayfeed_model)
  target_link_options(${program} PRIVATE LINKER:--as-needed)
  set_target_properties(${program} PROPERTIES LINKER_LANGUAGE C)
endforeach()
install(TARGETS rayfeed-train)

# Installs the libraries and the header, with descriptions for find_package and pkg-config.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rayfeed)
install(TARGETS rayfeed rayfeed_static EXPORT rayfeed-targets)
install(FILES loader/include/rayfeed.h TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT rayfeed-targets NAMESPACE rayfeed:: DESTINATION ${package_dir})

write_basic_package_version_file(rayfeed-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/rayfeed-config.cmake ${PROJECT_BINARY_DIR}/rayfeed-config-version.cmake
        DESTINATION ${package_dir})

# Paths in the .pc file start from its own folder, so `cmake --install --prefix` works.
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH include_from_pc ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN LOADER_DEPENDENCIES_LDFLAGS " " private_libraries)
if(RAYFEED_WITH_CUDA)
  string(APPEND private_libraries " ${RAYFEED_CUDART} -lrt")
endif()
configure_file(cmake/rayfeed.pc.in rayfeed.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rayfeed.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

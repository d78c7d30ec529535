# Defines rayfeed::rayfeed, the shared library, and rayfeed::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/rayfeed-targets.cmake)

# A user's project in the language LANGUAGE, C or CXX. check.sh builds it.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES ${LANGUAGE})

find_package(rayfeed 0.1 REQUIRED)
set_source_files_properties(user.c PROPERTIES LANGUAGE ${LANGUAGE})
add_executable(user-shared user.c)
add_executable(user-static user.c)
target_link_libraries(user-shared PRIVATE rayfeed::rayfeed)
target_link_libraries(user-static PRIVATE rayfeed::static)

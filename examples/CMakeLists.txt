# In a project of your own, find_package(rayfeed) comes first.
foreach(example rays views)
  add_executable(example-${example} ${example}.c)
  target_link_libraries(example-${example} PRIVATE rayfeed::rayfeed)
endforeach()

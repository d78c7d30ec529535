# What pip installs inside the Python package, where rayfeed/_programs.py looks for it.

# One file under its soname, since a wheel cannot hold links.
install(PROGRAMS $<TARGET_FILE:rayfeed> DESTINATION lib RENAME $<TARGET_SONAME_FILE_NAME:rayfeed>
        COMPONENT python)
install(TARGETS rayfeed_dlpack DESTINATION lib COMPONENT python)
install(TARGETS packimages rayfeed_program rayfeed-bench rayfeed-train DESTINATION bin
        COMPONENT python)

# Its undefined symbols are those of whichever Python loads it.
add_library(rayfeed_dlpack MODULE dlpack_exporter.c)

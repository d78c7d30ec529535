/* Lets libtiff read through stdio, where a failed read is a short one and ferror tells of it. With
 * a descriptor, libtiff takes read's -1 for a length and writes before its buffer. */
#ifndef PACKIMAGES_TIFF_FILE_H
#define PACKIMAGES_TIFF_FILE_H

#include <stdio.h>
#include <tiffio.h>

/* `file` is at its start. TIFFClose leaves it open. */
TIFF *tiff_open_file(FILE *file);

#endif

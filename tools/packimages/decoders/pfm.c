/* The portable float map, in which MVSNet's datasets keep depth. After "Pf" for one channel or "PF"
 * for three come the width, the height and a number that is negative in a little-endian file, all
 * as text. The rows follow from the bottom up. */
#include "decoder.h"

#include "files/bytes.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_HEADER_BYTES = 256 };

static bool read_rows(FILE *file, uint64_t offset, bool big_endian, image_file *image) {
    const size_t length = (size_t)image->header.width * image->header.channels;
    for (size_t y = image->header.height; y-- > 0; offset += length * sizeof(float)) {
        float *row = (float *)image->pixels + y * length;
        if (!image_read_bytes(file, offset, length * sizeof *row, row, image))
            return false;
        for (size_t i = 0; i < length; i++)
            row[i] = (float)float_value(load_unsigned((uint8_t *)&row[i], sizeof *row, big_endian),
                                        sizeof *row);
    }
    return true;
}

bool decode_pfm(FILE *file, image_extent extent, image_file *image) {
    uint64_t file_bytes;
    char text[MAX_HEADER_BYTES + 1] = "";
    if (!image_read_start(file, MAX_HEADER_BYTES, text, &file_bytes, image))
        return false;
    char *end = text + 2;
    const unsigned long width = strtoul(end, &end, 10), height = strtoul(end, &end, 10);
    const double scale = strtod(end, &end);
    if (!width || !height || (width | height) > UINT32_MAX || !isnormal(scale) ||
        !isspace((unsigned char)*end))
        return image_fail(image, "the PFM's header is damaged; copy or save it again");
    /* Some programs multiply the samples by it, some divide, and MVSNet does neither. */
    if (fabs(scale) != 1)
        return image_fail(image,
                          "the PFM has a scale of %g, which programs read in different "
                          "ways; save it with a scale of 1",
                          fabs(scale));
    image->header = (image_header){
        .width = (uint32_t)width,
        .height = (uint32_t)height,
        .channels = text[1] == 'F' ? 3 : 1,
        .bits = 32,
        .kind = SAMPLES_FLOAT,
    };
    if (!image_prepare(image, IMAGE_HEADER_ONLY))
        return false;

    /* The header's last line ends in one byte, or in two if it was written on Windows. */
    const uint64_t line_end = (uint64_t)(end - text), sample_bytes = image_bytes(&image->header);
    const uint64_t offset =
        line_end + 1 +
        (end[0] == '\r' && end[1] == '\n' && file_bytes > line_end + 1 + sample_bytes);
    if (file_bytes != offset + sample_bytes)
        return image_fail(image, "the PFM is %s; copy or save it again",
                          file_bytes < offset + sample_bytes ? "truncated"
                                                             : "longer than its header says");
    return extent == IMAGE_HEADER_ONLY ||
           (image_prepare(image, extent) && read_rows(file, offset, scale > 0, image));
}

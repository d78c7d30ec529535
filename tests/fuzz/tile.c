/* Gives the input to the kernel that decodes JPEG tiles, without the host's checks. On any bytes it
 * must end, stay in bounds, and give a row the same pixels whichever other rows it decodes. */
#include "tile.h"

#include "devices/device.h"
#include "fuzz.h"

#include <stdlib.h>

/* The part and the planes have no byte to spare, so that AddressSanitizer sees any access past
 * their ends. */
static uint8_t *decode(rf_tile_task task, uint32_t stripes) {
    const size_t last_plane = task.grey ? 0 : 2;
    task.to = calloc(last_plane * RF_TILE_PIXELS + (size_t)task.width * task.height, 1);
    task.stripes = stripes;
    const rf_tile_tasks tasks = {.count = 1, .tasks = {task}};
    require(task.to && rf_cpu_backend.decode(&tasks, NULL) == RF_OK);
    return task.to;
}

/* Returns the sum of all samples. */
static uint32_t decode_twice(rf_tile_task task, uint32_t stripes) {
    uint8_t *whole = decode(task, RF_ALL_STRIPES), *some = decode(task, stripes);
    uint32_t sum = 0;
    for (size_t plane = 0; plane < (task.grey ? 1 : 3); plane++) {
        for (uint32_t y = 0; y < task.height; y++) {
            const size_t row = plane * RF_TILE_PIXELS + (size_t)y * task.width;
            if (stripes & rf_stripes_of(y, 1))
                require(memcmp(whole + row, some + row, task.width) == 0);
            for (uint32_t x = 0; x < task.width; x++)
                sum += whole[row + x];
        }
    }
    free(whole);
    free(some);
    return sum;
}

bool fuzz_target(const char *scratch, const uint8_t *input, size_t size) {
    (void)scratch;
    tile_header header;
    if (size <= sizeof header)
        return false;
    memcpy(&header, input, sizeof header);
    const size_t part_bytes = size - sizeof header;
    uint8_t *part = calloc(rf_round_up(part_bytes, RF_PART_ALIGNMENT), 1);
    require(part);
    const rf_tile_task task = {.part = memcpy(part, input + sizeof header, part_bytes),
                               .part_bytes = (uint32_t)part_bytes,
                               .width = header.last_column + 1,
                               .height = header.last_row + 1,
                               .output = RF_FILL_SLOT,
                               .grey = header.grey & 1};
    const bool accepted = decode_twice(task, header.stripes) == header.sample_sum;
    free(part);
    return accepted;
}

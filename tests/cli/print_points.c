/* Prints a store's sparse points for the tests, since no command does: a line for each, with its
 * position, its colour and the images that see it. */
#include <rayfeed.h>
#include <stdio.h>

int main(int argc, char **argv) {
    rf_store *store = NULL;
    rf_points points = RF_INIT(rf_points);
    if (argc != 2 || rf_store_open(argv[1], &store) || rf_store_get_points(store, &points)) {
        fprintf(stderr, "%s\n", argc == 2 ? rf_last_error() : "usage: print_points STORE");
        rf_store_close(store);
        return 1;
    }
    for (uint64_t i = 0; i < points.count; i++) {
        const double *position = &points.position[3 * i];
        const uint8_t *color = &points.color[3 * i];
        printf("%.17g %.17g %.17g %d %d %d", position[0], position[1], position[2], color[0],
               color[1], color[2]);
        for (uint64_t at = points.track_start[i]; at < points.track_start[i + 1]; at++)
            printf(" %u", points.track_image[at]);
        putchar('\n');
    }
    rf_store_close(store);
    return 0;
}

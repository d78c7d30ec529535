/* The colours and sizes that the parts of a preview share. */
#ifndef RAYFEED_PREVIEW_THEME_H
#define RAYFEED_PREVIEW_THEME_H

#include "canvas.h"

#include <rayfeed.h>

enum { TITLE_SIZE = 20, TEXT_SIZE = 12, SMALL_SIZE = 10, GAP = 16 };

static const rgb PAGE_COLOR = {16, 18, 23};
static const rgb PANEL_COLOR = {27, 31, 39};
static const rgb GRID_COLOR = {39, 44, 55};
static const rgb TEXT_COLOR = {232, 235, 240};
static const rgb MUTED_COLOR = {150, 158, 172};
static const rgb BOUNDS_COLOR = {205, 190, 255};
static const rgb IGNORED_COLOR = {255, 0, 144};
static const rgb SPLIT_COLORS[RF_SPLIT_ALL] = {
    [RF_SPLIT_TRAIN] = {72, 168, 255},
    [RF_SPLIT_VAL] = {110, 225, 150},
    [RF_SPLIT_TEST] = {255, 166, 48},
};

/* What shows through where an image is transparent. */
static inline rgb checker_color(int x, int y) {
    return (x / 8 + y / 8) % 2 ? (rgb){104, 104, 104} : (rgb){144, 144, 144};
}

#endif

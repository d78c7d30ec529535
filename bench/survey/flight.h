/* The cameras of a survey: a drone flies to and fro over a square that grows with their number. */
#ifndef RAYFEED_SURVEY_FLIGHT_H
#define RAYFEED_SURVEY_FLIGHT_H

#include "terrain.h"

#include <rayfeed.h>

typedef struct flight {
    uint32_t train_views, test_views; /* numbered in this order */
    uint32_t width, height;
    uint64_t seed;
} flight;

/* The ground that one pixel covers, from the middle altitude and looking straight down. */
double flight_pixel_metres(const flight *plan);

rf_split flight_split(const flight *plan, uint32_t view);
rf_camera flight_camera(const flight *plan, const terrain *land, uint32_t view);

#endif

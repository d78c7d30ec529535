/* Reads the coarse levels of a selection from pages, where that is less to read. */
#ifndef RF_STREAM_RAYS_PAGES_H
#define RF_STREAM_RAYS_PAGES_H

#include "stream/selection.h"

/* The selection's pixels must be counted. */
rf_status rf_selection_prefer_pages(rf_selection *selection);

#endif

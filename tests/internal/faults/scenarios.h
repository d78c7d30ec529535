#ifndef TESTS_SCENARIOS_H
#define TESTS_SCENARIOS_H

#include "sweep.h"

/* Each runs a cmocka group, and returns how many of its tests failed. */
int run_writing_scenarios(rf_codec codec);
int run_reading_scenarios(rf_codec codec);
int run_layer_scenarios(void);
int run_crowded_device_scenarios(void);
int run_cgroup_scenarios(void);

#endif

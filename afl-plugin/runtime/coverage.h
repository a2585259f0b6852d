/* The coverage that the program had counted when its snapshot was taken. */
#ifndef AFL_PLUGIN_RUNTIME_COVERAGE_H
#define AFL_PLUGIN_RUNTIME_COVERAGE_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* In the origin, at the handshake. */
bool coverage_prepare(void);
/* The fuzzer's map, whether or not the program has coverage switched on. */
void *coverage_map(void);
/* For a run that is served a second time. */
void coverage_clear(void);
bool coverage_save(void);
/* Into the map that the fuzzer has just cleared. */
void coverage_replay(void);
/* Takes the map's page faults now, so that no run has to explain them. */
void coverage_populate(void);

#pragma GCC visibility pop
#endif

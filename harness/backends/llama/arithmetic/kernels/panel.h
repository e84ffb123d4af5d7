/* One group of a few tiles, unpacked once for all the tokens of a batch. */
#pragma once

#include "unpack.h"

/* Each activation that is loaded serves as many. AVX-512 has twice as many registers. */
#define TILES (LANES == 16 ? 4 : 2)

typedef struct {
    shorts pairs[PAIRS][TILES]; /* above the type's bias */
    floats scales[2][TILES], offsets[2][TILES];
} panel;

/* Adds the panel's share to the results of `count` tokens. */
typedef void (*panel_user)(const panel *w, const rounded *x, int count, floats (*results)[TILES]);
panel_user user_of_panels(enum ggml_type type, const tokens *batch);

/* stream.c. Sets results[t][0] for each token. */
void few_tokens(const matrix *m, const char *tile, const tokens *batch, floats (*results)[TILES]);

INLINE shorts two_activations(const rounded *x, int pair) {
    int32_t both;
    memcpy(&both, x->integers + 2 * pair, sizeof both);
    return (shorts)((ints){0} + both);
}

INLINE void fetch(const char *from, int bytes) {
    UNROLLED for (int at = 0; at < bytes; at += 64) __builtin_prefetch(from + at);
}

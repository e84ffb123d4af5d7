/* A row of keys or of values as the cache holds it: in F16, or in blocks of Q8_0 or Q4_0. */
#pragma once

#include "weights.h"

INLINE bool is_cache_type(enum ggml_type type) {
    return type == GGML_TYPE_F16 || type == GGML_TYPE_Q8_0 || type == GGML_TYPE_Q4_0;
}

/* Of the first `columns` of a row, in whole blocks. */
INLINE size_t cached_bytes(enum ggml_type type, size_t columns) {
    return type == GGML_TYPE_F16 ? 2 * columns : columns / GROUP * format_of(type).bytes;
}

INLINE uint16_t scale_of(const void *block) {
    uint16_t half;
    memcpy(&half, block, sizeof half);
    return half;
}

/* Column d. A scale has 11 bits and an integer 8, so their product is exact. */
INLINE float cached(enum ggml_type type, const char *row, int64_t d) {
    const int8_t *block = (const int8_t *)row + cached_bytes(type, d);
    const float scale = from_half(scale_of(block));
    if (type == GGML_TYPE_F16) return scale;
    if (type == GGML_TYPE_Q8_0) return scale * block[2 + d % GROUP];
    return scale * (((uint8_t)block[2 + d % 16] >> (d % GROUP / 16 * 4) & 15) - 8);
}

#ifdef LANES
#include "lanes.h"

/* Vectors that are read together: those of a block. */
INLINE int vectors_at_once(enum ggml_type type) { return type == GGML_TYPE_F16 ? 1 : GROUP / LANES; }

/* Vector `i` of those that start at `block`. */
INLINE floats cached_vector(enum ggml_type type, const char *block, int i) {
    if (type == GGML_TYPE_F16) return halves_at(block);
    const floats scale = spread_half(scale_of(block));
    if (type == GGML_TYPE_Q8_0) return scale * floats_of(signed_bytes_at(block + 2 + i * LANES));
    return scaled_nibbles(scale, bytes_at(block + 2 + i * LANES % 16) >> (i * LANES / 16 * 4));
}

/* Calls `function` with the type as a constant, so that each type gets its own loops. */
#define FOR_CACHE_TYPE(type, function, ...)                                                        \
    ((type) == GGML_TYPE_F16    ? function(GGML_TYPE_F16, __VA_ARGS__)                             \
     : (type) == GGML_TYPE_Q8_0 ? function(GGML_TYPE_Q8_0, __VA_ARGS__)                            \
                                : function(GGML_TYPE_Q4_0, __VA_ARGS__))
#endif

/* Attention's queries, and the cells of the cache that each may see. */
#pragma once

#include "cache.h"
#include "operations.h"

/* One head of one token. */
typedef struct {
    const float *in;
    float *out;
    float sink; /* a score with no value; minus infinity if the model has none */
} query;

/* Queries that use the same head of the cache, and the cells that any of them sees, in order. */
#ifdef LANES
#define MOST_QUERIES (3 * LANES)
#else
#define MOST_QUERIES 1
#endif
#define SPARE 80 /* entries beyond the last cell, which no query sees: kernels read ahead */
#define WORK_A_COLUMN 80
typedef struct {
    enum ggml_type type;
    const char *keys, *values;
    size_t key_stride, value_stride;
    int64_t key_width, value_width;
    float scale, cap;
    int count;
    query queries[MOST_QUERIES];
    int64_t length;
    int32_t *cells;
    uint64_t *seen; /* for each cell, a bit for each query */
    float *work;    /* MOST_QUERIES floats for each cell, and WORK_A_COLUMN for each of a head's */
} gathering;

void reference_attention(const gathering *g);
void wide_attention(const gathering *g);
void narrow_attention(const gathering *g);

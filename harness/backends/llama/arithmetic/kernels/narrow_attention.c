/* Attention on vectors, for queries too few to fill one: those of a lone answer. Scores have a cell
 * in each lane, and values a column.
 */

#include "attention.h"

#ifdef LANES
#include "lanes.h"

#define CHAINS 4 /* sums in progress at once */
#define STEP (CHAINS * LANES)

/* columns[d] gets column d of LANES cells' keys. */
INLINE void turn_keys(enum ggml_type type, const gathering *g, const int32_t *cells,
                      floats (*columns)[CHAINS], int chain) {
    const int vectors = vectors_at_once(type);
    const char *keys[LANES];
    UNROLLED for (int c = 0; c < LANES; c++) keys[c] = g->keys + cells[c] * g->key_stride;
    for (int64_t d = 0; d < g->key_width; d += vectors * LANES) {
        const int64_t block = cached_bytes(type, d);
        if (d % 32 == 0)
            UNROLLED for (int c = 0; c < LANES; c++)
                __builtin_prefetch(g->keys + cells[c + LANES] * g->key_stride + block);
        UNROLLED for (int v = 0; v < vectors; v++) {
            floats square[LANES];
            UNROLLED for (int c = 0; c < LANES; c++)
                square[c] = cached_vector(type, keys[c] + block, v);
            transpose(square);
            UNROLLED for (int i = 0; i < LANES; i++) columns[d + v * LANES + i][chain] = square[i];
        }
    }
}

static void find_scores(const gathering *g, int64_t length, float *scaled, float *scores) {
    const int64_t width = g->key_width;
    floats(*columns)[CHAINS] = (void *)(scaled + LANES * width);
    for (int n = 0; n < g->count; n++)
        for (int64_t d = 0; d < width; d++) scaled[n * width + d] = g->queries[n].in[d] * g->scale;
    for (int64_t first = 0; first < length; first += STEP) {
        for (int i = 0; i < CHAINS; i++)
            FOR_CACHE_TYPE(g->type, turn_keys, g, g->cells + first + i * LANES, columns, i);
        for (int n = 0; n < g->count; n++) {
            floats sums[CHAINS] = {0};
            for (int64_t d = 0; d < width; d++)
                UNROLLED for (int i = 0; i < CHAINS; i++)
                    sums[i] = fuse(spread(scaled[n * width + d]), columns[d][i], sums[i]);
            UNROLLED for (int i = 0; i < CHAINS; i++)
                ((floats *)(scores + n * length + first))[i] = sums[i];
        }
    }
}

/* Turns the scores of query n into weights, and returns that of its sink. */
static float weigh(const gathering *g, int n, int64_t length, float *scores) {
    if (g->cap)
        for (int64_t c = 0; c < length; c++) scores[c] = g->cap * hyperbolic_tangent(scores[c]);
    const uint64_t *seen = g->seen;
    INDEPENDENT for (int64_t c = 0; c < length; c++) scores[c] =
        (uint32_t)seen[c] >> n & 1 ? scores[c] : -ENDLESS;
    floats *each = (floats *)scores, tops = spread(g->queries[n].sink);
    for (int64_t i = 0; i < length / LANES; i++) tops = pick(each[i] > tops, each[i], tops);
    float highest = tops[0];
    for (int lane = 1; lane < LANES; lane++) highest = tops[lane] > highest ? tops[lane] : highest;
    for (int64_t i = 0; i < length / LANES; i++) each[i] = exponentials(each[i] - highest);
    return exponential(g->queries[n].sink - highest);
}

#define SHARING (LANES == 16 ? 4 : 2) /* queries that a value serves at once, in registers */
#define MANY (LANES == 4 ? 8 : 4)     /* vectors of it */

/* Sets `count` vectors from column d on, of `queries` queries from `first` on. */
INLINE void average(enum ggml_type type, const gathering *g, int64_t length, const float *sinks,
                    int first, const int queries, int64_t d, const int count) {
    const int vectors = vectors_at_once(type);
    const char *values = g->values + cached_bytes(type, d);
    const float *weights = g->work + first * length;
    floats sums[SHARING][MANY] = {0};
    float totals[SHARING] = {0};
    for (int64_t c = 0; c < g->length; c++) {
        const char *now = values + g->cells[c] * g->value_stride;
        const char *later = values + g->cells[c + 16] * g->value_stride;
        UNROLLED for (int n = 0; n < queries; n++) totals[n] += weights[n * length + c];
        UNROLLED for (int i = 0; i < count; i++) {
            const int64_t block = cached_bytes(type, i * LANES);
            if (i * LANES % 32 == 0) __builtin_prefetch(later + block);
            const floats value = cached_vector(type, now + block, i % vectors);
            UNROLLED for (int n = 0; n < queries; n++)
                sums[n][i] = fuse(spread(weights[n * length + c]), value, sums[n][i]);
        }
    }
    UNROLLED for (int n = 0; n < queries; n++) {
        floats *out = (floats *)(g->queries[first + n].out + d);
        UNROLLED for (int i = 0; i < count; i++)
            out[i] = sums[n][i] / (totals[n] + sinks[first + n]);
    }
}

INLINE void average_all(enum ggml_type type, const gathering *g, int64_t length,
                        const float *sinks) {
    int64_t d = 0;
    for (; d + MANY * LANES <= g->value_width; d += MANY * LANES)
        for (int n = 0; n < g->count; n += SHARING) {
            const int left = least(g->count - n, SHARING);
            if (left == SHARING) average(type, g, length, sinks, n, SHARING, d, MANY);
            else if (left == 1) average(type, g, length, sinks, n, 1, d, MANY);
            else if (left == 2) average(type, g, length, sinks, n, 2, d, MANY);
            else average(type, g, length, sinks, n, SHARING - 1, d, MANY);
        }
    for (; d < g->value_width; d += vectors_at_once(type) * LANES)
        for (int n = 0; n < g->count; n++)
            average(type, g, length, sinks, n, 1, d, vectors_at_once(type));
}

void narrow_attention(const gathering *g) {
    const int64_t length = (g->length + STEP - 1) / STEP * STEP;
    float sinks[LANES];
    find_scores(g, length, g->work + g->count * length, g->work);
    for (int n = 0; n < g->count; n++) sinks[n] = weigh(g, n, length, g->work + n * length);
    FOR_CACHE_TYPE(g->type, average_all, g, length, sinks);
}
#endif

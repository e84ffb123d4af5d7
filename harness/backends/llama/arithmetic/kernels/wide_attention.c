/* Attention on vectors, with a query in each lane. A cell that a query may not see gets a weight
 * of exactly zero, so queries of different cases can share a vector, and a prefix is loaded once.
 */

#include "attention.h"

#ifdef LANES
#include "lanes.h"

#define STEP 16                     /* cells widened at once */
#define CHAINS (LANES == 4 ? 4 : 8) /* sums in progress at once; it divides a head's width */

static void widen_cells(const char *cache, size_t stride, int64_t width, const int32_t *cells,
                        float *out) {
    for (int c = 0; c < STEP; c++) {
        const char *now = cache + cells[c] * stride, *later = cache + cells[c + STEP] * stride;
        for (int64_t d = 0; d < width; d += LANES, out += LANES) {
            if (d % 32 == 0) __builtin_prefetch(later + 2 * d);
            *(floats *)out = halves_at(now + 2 * d);
        }
    }
}

static void find_scores(const gathering *g, const floats *queries, float *keys, floats *scores) {
    const int64_t width = g->key_width;
    for (int64_t first = 0; first < g->length; first += STEP) {
        widen_cells(g->keys, g->key_stride, width, g->cells + first, keys);
        for (int part = 0; part < STEP; part += 8) {
            floats sums[8];
            UNROLLED for (int c = 0; c < 8; c++) sums[c] = (floats){0};
            for (int64_t d = 0; d < width; d++)
                UNROLLED for (int c = 0; c < 8; c++)
                    sums[c] = fuse(queries[d], spread(keys[(part + c) * width + d]), sums[c]);
            UNROLLED for (int c = 0; c < 8; c++) scores[first + part + c] = sums[c];
        }
    }
}

/* Turns scores into weights, and sets each lane's total. */
static void weigh(const gathering *g, int64_t length, floats *scores, float totals[LANES]) {
    float *each = (float *)scores;
    if (g->cap)
        for (int64_t i = 0; i < length * LANES; i++) each[i] = g->cap * hyperbolic_tangent(each[i]);
    floats highest, total = {0};
    ints own;
    for (int n = 0; n < LANES; n++) {
        highest[n] = n < g->count ? g->queries[n].sink : 0;
        own[n] = 1 << n;
    }
    for (int64_t c = 0; c < length; c++) {
        scores[c] = pick((own & g->seen[c]) == 0, spread(-ENDLESS), scores[c]);
        highest = pick(scores[c] > highest, scores[c], highest);
    }
    for (int64_t c = 0; c < length; c++) total += scores[c] = exponentials(scores[c] - highest);
    for (int n = 0; n < LANES; n++)
        totals[n] = n < g->count ? total[n] + exponential(g->queries[n].sink - highest[n]) : 1;
}

static void add_values(const gathering *g, const floats *weights, float *values, floats *sums) {
    const int64_t width = g->value_width;
    memset(sums, 0, width * sizeof *sums);
    for (int64_t first = 0; first < g->length; first += STEP) {
        widen_cells(g->values, g->value_stride, width, g->cells + first, values);
        for (int64_t d = 0; d < width; d += CHAINS) {
            floats held[CHAINS];
            UNROLLED for (int i = 0; i < CHAINS; i++) held[i] = sums[d + i];
            for (int c = 0; c < STEP; c++)
                UNROLLED for (int i = 0; i < CHAINS; i++)
                    held[i] = fuse(weights[first + c], spread(values[c * width + d + i]), held[i]);
            UNROLLED for (int i = 0; i < CHAINS; i++) sums[d + i] = held[i];
        }
    }
}

void wide_attention(const gathering *g) {
    const int64_t length = (g->length + STEP - 1) / STEP * STEP;
    const int64_t widest = g->key_width > g->value_width ? g->key_width : g->value_width;
    float *columns = g->work, *widened = columns + widest * LANES, totals[LANES];
    floats *scores = (floats *)(widened + widest * STEP);
    memset(columns, 0, g->key_width * sizeof(floats));
    for (int n = 0; n < g->count; n++)
        for (int64_t d = 0; d < g->key_width; d++)
            columns[d * LANES + n] = g->queries[n].in[d] * g->scale;
    find_scores(g, (floats *)columns, widened, scores);
    weigh(g, length, scores, totals);
    add_values(g, scores, widened, (floats *)columns);
    for (int64_t d = 0; d < g->value_width; d++) ((floats *)columns)[d] /= *(floats *)totals;
    for (int n = 0; n < g->count; n++)
        for (int64_t d = 0; d < g->value_width; d++) g->queries[n].out[d] = columns[d * LANES + n];
}
#endif

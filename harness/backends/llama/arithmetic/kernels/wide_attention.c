/* Attention on vectors, with a query in each lane. A cell that a query may not see gets a weight
 * of exactly zero, so queries of different cases can share a vector, and a prefix is loaded once.
 */

#include "attention.h"

#ifdef LANES
#include "lanes.h"

#define STEP 16                        /* cells widened at once */
#define VECTORS (MOST_QUERIES / LANES) /* at most; each number that is loaded serves them all */
/* Sums in progress for each vector: as many as fit in registers. It divides a head's width. */
INLINE int chains_for(int vectors) { return LANES == 16 || (LANES == 8 && vectors == 1) ? 8 : 4; }

INLINE void widen_as(enum ggml_type type, const char *cache, size_t stride, int64_t width,
                     const int32_t *cells, float *out) {
    const int vectors = vectors_at_once(type);
    for (int c = 0; c < STEP; c++) {
        const char *now = cache + cells[c] * stride, *later = cache + cells[c + STEP] * stride;
        for (int64_t d = 0; d < width; d += vectors * LANES) {
            if (d % 32 == 0) __builtin_prefetch(later + cached_bytes(type, d));
            UNROLLED for (int i = 0; i < vectors; i++, out += LANES)
                *(floats *)out = cached_vector(type, now + cached_bytes(type, d), i);
        }
    }
}

static void widen_cells(enum ggml_type type, const char *cache, size_t stride, int64_t width,
                        const int32_t *cells, float *out) {
    FOR_CACHE_TYPE(type, widen_as, cache, stride, width, cells, out);
}

/* Adds columns[i] times numbers[i * row + c * apart] to sums[c], for each i in order. */
INLINE void add_products(const int vectors, floats sums[][VECTORS], const floats *columns,
                         int64_t count, const float *numbers, int64_t row, int64_t apart) {
    const int chains = chains_for(vectors);
    for (int64_t i = 0; i < count; i++, columns += vectors, numbers += row)
        UNROLLED for (int c = 0; c < chains; c++)
            UNROLLED for (int v = 0; v < vectors; v++)
                sums[c][v] = fuse(columns[v], spread(numbers[c * apart]), sums[c][v]);
}

#define EACH_SUM                                                                                   \
    UNROLLED for (int c = 0; c < chains; c++)                                             \
        UNROLLED for (int v = 0; v < vectors; v++)

/* Also raises `highest`. A cell that a query does not see scores minus infinity. */
INLINE void find_scores(const int vectors, const gathering *g, const floats *queries, float *keys,
                        floats *scores, floats *highest) {
    const int64_t width = g->key_width;
    const int chains = chains_for(vectors);
    const uint64_t all = (1ull << g->count) - 1;
    words own;
    for (int n = 0; n < LANES; n++) own[n] = 1 << n;
    for (int64_t first = 0; first < g->length; first += STEP, scores += STEP * vectors) {
        widen_cells(g->type, g->keys, g->key_stride, width, g->cells + first, keys);
        for (int part = 0; part < STEP; part += chains) {
            floats sums[8][VECTORS];
            EACH_SUM sums[c][v] = (floats){0};
            add_products(vectors, sums, queries, width, keys + part * width, 1, width);
            EACH_SUM scores[(part + c) * vectors + v] = sums[c][v];
        }
        float *each = (float *)scores;
        if (g->cap)
            for (int i = 0; i < STEP * vectors * LANES; i++)
                each[i] = g->cap * hyperbolic_tangent(each[i]);
        for (int c = 0; c < STEP; c++) {
            const uint64_t seen = g->seen[first + c];
            UNROLLED for (int v = 0; v < vectors; v++) {
                floats *score = scores + c * vectors + v;
                if (seen != all)
                    *score = pick((own & (uint32_t)(seen >> v * LANES)) == 0, spread(-ENDLESS), *score);
                highest[v] = higher(*score, highest[v]);
            }
        }
    }
}

/* Turns scores into weights on the way, and adds those to `totals`. */
INLINE void add_values(const int vectors, const gathering *g, floats *scores, const floats *highest,
                       float *values, floats *out, floats *totals) {
    const int64_t width = g->value_width;
    const int chains = chains_for(vectors);
    memset(out, 0, width * vectors * sizeof *out);
    for (int64_t first = 0; first < g->length; first += STEP, scores += STEP * vectors) {
        floats weights[STEP * VECTORS];
        widen_cells(g->type, g->values, g->value_stride, width, g->cells + first, values);
        for (int c = 0; c < STEP * vectors; c += vectors)
            UNROLLED for (int v = 0; v < vectors; v++)
                totals[v] += weights[c + v] = exponentials(scores[c + v] - highest[v]);
        for (int64_t d = 0; d < width; d += chains) {
            floats sums[8][VECTORS];
            EACH_SUM sums[c][v] = out[(d + c) * vectors + v];
            add_products(vectors, sums, weights, STEP, values + d, width, 1);
            EACH_SUM out[(d + c) * vectors + v] = sums[c][v];
        }
    }
}

/* Lanes beyond the last query repeat it, and are not stored. */
INLINE const query *query_in(const gathering *g, int vector, int lane) {
    return g->queries + least(vector * LANES + lane, g->count - 1);
}

static void turn_queries(const gathering *g, int v, int vectors, floats *columns) {
    for (int64_t d = 0; d < g->key_width; d += LANES) {
        floats square[LANES];
        UNROLLED for (int n = 0; n < LANES; n++)
            square[n] = *(const floats *)(query_in(g, v, n)->in + d) * g->scale;
        transpose(square);
        UNROLLED for (int i = 0; i < LANES; i++) columns[(d + i) * vectors + v] = square[i];
    }
}

static void turn_back(const gathering *g, int v, int vectors, const floats *columns, floats total) {
    for (int64_t d = 0; d < g->value_width; d += LANES) {
        floats square[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) square[i] = columns[(d + i) * vectors + v] / total;
        transpose(square);
        UNROLLED for (int n = 0; n < LANES; n++)
            if (v * LANES + n < g->count) *(floats *)(query_in(g, v, n)->out + d) = square[n];
    }
}

INLINE void attend_with(const int vectors, const gathering *g) {
    const int64_t widest = g->key_width > g->value_width ? g->key_width : g->value_width;
    floats *columns = (floats *)g->work, sinks[VECTORS], highest[VECTORS], totals[VECTORS];
    float *widened = g->work + widest * MOST_QUERIES;
    floats *scores = (floats *)(widened + widest * STEP);
    UNROLLED for (int v = 0; v < vectors; v++) {
        float each[LANES];
        for (int n = 0; n < LANES; n++) each[n] = query_in(g, v, n)->sink;
        highest[v] = sinks[v] = *(floats *)each;
        totals[v] = (floats){0};
        turn_queries(g, v, vectors, columns);
    }
    find_scores(vectors, g, columns, widened, scores, highest);
    add_values(vectors, g, scores, highest, widened, columns, totals);
    UNROLLED for (int v = 0; v < vectors; v++)
        turn_back(g, v, vectors, columns, totals[v] + exponentials(sinks[v] - highest[v]));
}

void wide_attention(const gathering *g) {
    if (g->count <= LANES) attend_with(1, g);
    else if (g->count <= 2 * LANES) attend_with(2, g);
    else attend_with(VECTORS, g);
}
#endif

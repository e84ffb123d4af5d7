/* Products with quantized weights, on vectors. Each lane holds a row, so no sum crosses lanes.
 *
 * One or two tokens unpack the weights in registers. More tokens share a panel of unpacked weights,
 * which is small enough to stay in the first-level cache.
 */

#include "weights.h"

#ifdef LANES
#include "unpack.h"

#define TILES 2        /* in a panel: each activation that is loaded serves as many */
#define PANEL_GROUPS 8 /* a block of the K-quants */
#define AHEAD 4096     /* bytes of weights that are asked for before they are needed */
/* Tokens whose sums are in registers at once. AVX-512 has twice as many registers. */
#define TOGETHER (LANES == 16 ? 8 : 4)

typedef struct {
    shorts pairs[PAIRS][TILES];
    floats scales[2][TILES], offsets[2][TILES];
} panel_group;

INLINE shorts two_activations(const rounded *x, int pair) {
    int32_t both;
    memcpy(&both, x->integers + 2 * pair, sizeof both);
    return (shorts)((ints){0} + both);
}

/* Which of a group's sums and totals belongs to a span. */
INLINE int sum_index(int span, int half) { return span == GROUP ? 2 : half; }

INLINE void fetch(const char *from, int start, int end) {
    UNROLLED for (int at = start; at < end; at += 64) __builtin_prefetch(from + at);
}

INLINE void lone_token(enum ggml_type type, const char *block, int64_t width, const rounded *x,
                       int stride, floats *out) {
    const format f = format_of(type);
    const int groups = f.weights / GROUP, pairs = f.span / 2, size = LANES * f.bytes;
    floats result = {0};
    for (int64_t k = 0; k < width; k += f.weights, block += size) {
        UNROLLED for (int g = 0; g < groups; g++, x += stride) {
            fetch(block + AHEAD, size / groups * g, size / groups * (g + 1));
            UNROLLED for (int half = 0; half < GROUP / f.span; half++) {
                tally sums = {0};
                UNROLLED for (int p = half * pairs; p < (half + 1) * pairs; p++) {
                    sums = count_in(sums, two_integers(type, block, g, p), two_activations(x, p));
                    keep_in_order(&sums);
                }
                const int which = sum_index(f.span, half);
                const floats sum = floats_of(counted(sums) - bias_of(type) * x->sums[which]);
                result = fuse(sum, scales_of(type, block, g, half) * x->scale, result);
                if (f.offsets)
                    result =
                        fuse(offsets_of(type, block, g, half), spread(x->totals[which]), result);
            }
        }
    }
    *out = result;
}

INLINE void fill_panel(enum ggml_type type, const char *block, int count, int tile,
                       panel_group *out) {
    const format f = format_of(type);
    for (int done = 0; done < count; done += f.weights / GROUP, block += LANES * f.bytes) {
        UNROLLED for (int g = 0; g < f.weights / GROUP; g++, out++) {
            UNROLLED for (int p = 0; p < PAIRS; p++)
                out->pairs[p][tile] = two_integers(type, block, g, p) - (int16_t)bias_of(type);
            UNROLLED for (int half = 0; half < GROUP / f.span; half++) {
                out->scales[half][tile] = scales_of(type, block, g, half);
                if (f.offsets) out->offsets[half][tile] = offsets_of(type, block, g, half);
            }
        }
    }
}

#define X(name, ...)                                                                               \
    static void lone_##name(const char *tile, int64_t width, const rounded *x, int stride,         \
                            floats *out) {                                                         \
        lone_token(GGML_TYPE_##name, tile, width, x, stride, out);                                 \
    }                                                                                              \
    static void fill_##name(const char *block, int count, int tile, panel_group *out) {            \
        fill_panel(GGML_TYPE_##name, block, count, tile, out);                                     \
    }
FORMATS(X)
#undef X

static const struct {
    void (*lone)(const char *, int64_t, const rounded *, int, floats *);
    void (*fill)(const char *, int, int, panel_group *);
} BY_TYPE[GGML_TYPE_COUNT] = {
#define X(name, ...) [GGML_TYPE_##name] = {lone_##name, fill_##name},
    FORMATS(X)
#undef X
};

/* Weights that the next panel will unpack, fetched a little at a time while this one is used. */
typedef struct {
    const char *at[TILES];
    int left, each; /* bytes of each tile */
} upcoming;

INLINE void some_tokens(const int count, const int span, bool offsets, const panel_group *w,
                        int groups, const rounded *x, int stride, floats (*restrict results)[TILES],
                        upcoming *next) {
    for (int g = 0; g < groups; g++, w++, x += stride) {
        if (next->left > 0) {
            for (int at = 0; at < next->each; at += 64)
                UNROLLED for (int i = 0; i < TILES; i++) __builtin_prefetch(next->at[i] + at, 0, 2);
            UNROLLED for (int i = 0; i < TILES; i++) next->at[i] += next->each;
            next->left -= next->each;
        }
        UNROLLED for (int half = 0; half < GROUP / span; half++) {
            tally sums[TOGETHER][TILES];
            UNROLLED for (int t = 0; t < count; t++)
                UNROLLED for (int i = 0; i < TILES; i++) sums[t][i] = (tally){0};
            UNROLLED for (int p = half * span / 2; p < (half + 1) * span / 2; p++)
                UNROLLED for (int t = 0; t < count; t++)
                    UNROLLED for (int i = 0; i < TILES; i++) {
                        sums[t][i] =
                            count_in(sums[t][i], w->pairs[p][i], two_activations(x + t, p));
                        keep_in_order(&sums[t][i]);
                    }
            UNROLLED for (int t = 0; t < count; t++)
                UNROLLED for (int i = 0; i < TILES; i++) {
                    const floats scale = w->scales[half][i] * x[t].scale;
                    floats result = fuse(floats_of(counted(sums[t][i])), scale, results[t][i]);
                    const floats total = spread(x[t].totals[sum_index(span, half)]);
                    results[t][i] = offsets ? fuse(w->offsets[half][i], total, result) : result;
                }
        }
    }
}

INLINE void all_tokens(const int span, const bool offsets, const panel_group *panel, int groups,
                       const rounded *x, int count, floats (*results)[TILES], upcoming next) {
    int t = 0;
    for (; t + TOGETHER <= count; t += TOGETHER)
        some_tokens(TOGETHER, span, offsets, panel, groups, x + t, count, results + t, &next);
    for (; t + 4 <= count; t += 4)
        some_tokens(4, span, offsets, panel, groups, x + t, count, results + t, &next);
    for (; t + 2 <= count; t += 2)
        some_tokens(2, span, offsets, panel, groups, x + t, count, results + t, &next);
    if (t < count) some_tokens(1, span, offsets, panel, groups, x + t, count, results + t, &next);
}

static void use_panel(format f, const panel_group *panel, int groups, const rounded *x, int count,
                      floats (*results)[TILES], upcoming next) {
    if (f.span < GROUP) all_tokens(16, f.offsets, panel, groups, x, count, results, next);
    else if (f.offsets) all_tokens(GROUP, true, panel, groups, x, count, results, next);
    else all_tokens(GROUP, false, panel, groups, x, count, results, next);
}

static void several_tokens(const matrix *m, const char *tiles[TILES], const tokens *batch,
                           panel_group *panel, floats (*results)[TILES]) {
    const format f = format_of(m->type);
    const int64_t groups = m->width / GROUP;
    const int bytes = LANES * f.bytes * (PANEL_GROUPS * GROUP / f.weights);
    const int turns = PANEL_GROUPS * ((batch->count + TOGETHER - 1) / TOGETHER);
    upcoming next = {.left = bytes, .each = (bytes / turns + 63) / 64 * 64};
    memset(results, 0, batch->count * sizeof *results);
    for (int64_t g = 0, at = 0; g < groups; g += PANEL_GROUPS, at += bytes) {
        const int count = least(PANEL_GROUPS, groups - g);
        for (int i = 0; i < TILES; i++) {
            BY_TYPE[m->type].fill(tiles[i] + at, count, i, panel);
            next.at[i] =
                tiles[i] + (g + count < groups ? at + bytes : TILES * LANES * (int64_t)m->stride);
        }
        use_panel(f, panel, count, batch->groups + g * batch->count, batch->count, results, next);
    }
}

void integer_product(const matrix *m, int64_t first, int64_t end, const tokens *batch) {
    struct {
        panel_group panel[PANEL_GROUPS];
        floats results[MOST_TOKENS][TILES];
    } *work = borrow(sizeof *work);
    char *last = NULL; /* the rows beyond the last whole tile, made into one */
    for (int64_t row = first; row < end; row += TILES * LANES) {
        const char *tiles[TILES];
        for (int i = 0; i < TILES; i++) {
            const int64_t start = row + i * LANES;
            if (start >= m->rows) tiles[i] = tiles[0];
            else if (start + LANES <= m->rows) tiles[i] = m->data + start * m->stride;
            else copy_tile(m, start, last = borrow(LANES * m->stride)), tiles[i] = last;
        }
        if (batch->count > FEW) several_tokens(m, tiles, batch, work->panel, work->results);
        for (int i = 0; batch->count <= FEW && i < TILES; i++)
            for (int t = 0; t < batch->count; t++) /* the second finds the tile in the cache */
                BY_TYPE[m->type].lone(tiles[i], m->width, batch->groups + t, batch->count,
                                      &work->results[t][i]);
        for (int t = 0; t < batch->count; t++) {
            float *out = batch->out[t] + row;
            if (row + TILES * LANES <= end) memcpy(out, work->results[t], sizeof work->results[t]);
            else memcpy(out, work->results[t], (end - row) * sizeof *out);
        }
    }
    give_back(last);
    give_back(work);
}
#endif

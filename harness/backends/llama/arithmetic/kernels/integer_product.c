/* Products with quantized weights, on vectors. Each lane holds a row, so no sum crosses lanes.
 *
 * A few tokens go to stream.c. More share panels of unpacked weights, in panel.c.
 */

#include "weights.h"

#ifdef LANES
#include "panel.h"

#define AHEAD 2048 /* bytes of each tile that are asked for before they are needed */

INLINE void fill_panel(enum ggml_type type, const char *const tiles[TILES], int64_t group,
                       int64_t size, panel *restrict out) {
    const format f = format_of(type);
    const int groups = f.weights / GROUP, each = LANES * f.bytes / groups;
    const int g = (uint64_t)group % groups;
    const int64_t later = group * each + AHEAD;
    ROLLED for (int i = 0; i < TILES; i++) {
        const char *block = tiles[i] + (group - g) * each;
        /* Beyond its end, the tile that will take its place. */
        fetch(tiles[i] + later + (later < size ? 0 : (TILES - 1) * size), each);
        UNROLLED for (int p = 0; p < PAIRS; p++) out->pairs[p][i] = two_integers(type, block, g, p);
        UNROLLED for (int half = 0; half < GROUP / f.span; half++) {
            out->scales[half][i] = scales_of(type, block, g, half);
            if (f.offsets) out->offsets[half][i] = offsets_of(type, block, g, half);
        }
    }
}

#define X(name, ...)                                                                               \
    static void fill_##name(const char *const *tiles, int64_t group, int64_t size, panel *out) {   \
        fill_panel(GGML_TYPE_##name, tiles, group, size, out);                                     \
    }
FORMATS(X)
#undef X

static void (*const FILLERS[GGML_TYPE_COUNT])(const char *const *, int64_t, int64_t, panel *) = {
#define X(name, ...) [GGML_TYPE_##name] = fill_##name,
    FORMATS(X)
#undef X
};

static void several_tokens(const matrix *m, const char *tiles[TILES], const tokens *batch,
                           panel *w, floats (*results)[TILES]) {
    const panel_user use = user_of_panels(m->type, batch);
    memset(results, 0, batch->count * sizeof *results);
    for (int64_t g = 0; g < m->width / GROUP; g++) {
        FILLERS[m->type](tiles, g, LANES * m->stride, w);
        use(w, batch->groups + g * batch->count, batch->count, results);
    }
}

void integer_product(const matrix *m, int64_t first, int64_t end, const tokens *batch) {
    struct {
        panel panel;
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
        if (batch->count > FEW) several_tokens(m, tiles, batch, &work->panel, work->results);
        else
            for (int i = 0; i < TILES && row + i * LANES < end; i++)
                few_tokens(m, tiles[i], batch, (void *)&work->results[0][i]);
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

/* Products with quantized weights, on vectors. Each lane holds a row, so no sum crosses lanes.
 *
 * A few tokens go to stream.c. More share panels of unpacked weights, in panel.c.
 */

#include "weights.h"

#ifdef LANES
#include "panel.h"

#define PANELS (LANES == 8 ? 2 : 1) /* in a strip of rows */
#define AHEAD (2048 / PANELS) /* bytes of each tile that are asked for before they are needed */

INLINE void fill_panel(enum ggml_type type, const char *const tiles[TILES], int64_t group,
                       int64_t size, panel *restrict out) {
    const format f = format_of(type);
    const int groups = f.weights / GROUP, each = LANES * f.bytes / groups;
    const int g = (uint64_t)group % groups;
    const int64_t later = group * each + AHEAD;
    ROLLED for (int i = 0; i < TILES; i++) {
        const char *block = tiles[i] + (group - g) * each;
        /* Beyond its end, the tile that will take its place. */
        fetch(tiles[i] + later + (later < size ? 0 : (PANELS * TILES - 1) * size), each);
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

/* A strip's panels take turns at each group of activations while it is in the first-level cache. */
typedef struct {
    panel panel;
    floats results[PANELS][MOST_TOKENS][TILES];
    const char *tiles[PANELS][TILES];
} strip;

static void several_tokens(const matrix *m, int panels, const tokens *batch, strip *s) {
    const panel_user use = user_of_panels(m->type, batch);
    for (int n = 0; n < panels; n++) memset(s->results[n], 0, batch->count * sizeof **s->results);
    for (int64_t g = 0; g < m->width / GROUP; g++)
        for (int n = 0; n < panels; n++) {
            FILLERS[m->type](s->tiles[n], g, LANES * m->stride, &s->panel);
            use(&s->panel, batch->groups + g * batch->count, batch->count, s->results[n]);
        }
}

void integer_product(const matrix *m, int64_t first, int64_t end, const tokens *batch) {
    strip *s = borrow(sizeof *s);
    char *last = NULL; /* the rows beyond the last whole tile, made into one */
    for (int64_t row = first; row < end; row += PANELS * TILES * LANES) {
        const int rows = least(end - row, PANELS * TILES * LANES);
        const int panels = (rows - 1) / (TILES * LANES) + 1;
        for (int i = 0; i < panels * TILES; i++) {
            const int64_t start = row + i * LANES;
            const char **tile = &s->tiles[i / TILES][i % TILES];
            if (start >= m->rows) *tile = s->tiles[0][0];
            else if (start + LANES <= m->rows) *tile = m->data + start * m->stride;
            else copy_tile(m, start, last = borrow(LANES * m->stride)), *tile = last;
            if (batch->count <= FEW && start < end)
                few_tokens(m, *tile, batch, (void *)&s->results[i / TILES][0][i % TILES]);
        }
        if (batch->count > FEW) several_tokens(m, panels, batch, s);
        for (int t = 0; t < batch->count; t++)
            for (int n = 0, at = 0; n < panels; n++, at += TILES * LANES) {
                float *out = batch->out[t] + row + at;
                if (at + TILES * LANES <= rows) memcpy(out, s->results[n][t], sizeof **s->results);
                else memcpy(out, s->results[n][t], (rows - at) * sizeof *out);
            }
    }
    give_back(last);
    give_back(s);
}
#endif

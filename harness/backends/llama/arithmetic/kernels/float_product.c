/* Products with weights that are plain numbers, on vectors. The lanes hold the partial sums of
 * `dot`. 16-bit weights are widened in registers, and the rarer quantized types a few rows at a
 * time.
 */

#include "weights.h"

#ifdef LANES
#include "lanes.h"

#define VECTORS (PARTS / LANES)
#define ROWS (LANES == 16 ? 4 : 2)
#define TOGETHER (LANES == 16 ? 4 : 3) /* tokens; with ROWS, as many sums as fit in registers */

INLINE floats weights_at(enum ggml_type type, const char *row, int64_t k) {
    if (type == GGML_TYPE_F16) return halves_at(row + 2 * k);
    if (type == GGML_TYPE_BF16) return (floats)(shorts_at(row + 2 * k) << 16);
    return *(const floats *)(row + 4 * k);
}

INLINE float fold_lanes(const floats sums[VECTORS]) {
    typedef float four __attribute__((vector_size(16)));
    four quarters[4];
    memcpy(quarters, sums, sizeof quarters);
    const four half = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
    return (half[0] + half[2]) + (half[1] + half[3]);
}

INLINE void some_tokens(enum ggml_type type, const int count, const char *rows[ROWS], int64_t width,
                        const float *const *in, float results[][ROWS]) {
    floats sums[TOGETHER][ROWS][VECTORS];
    UNROLLED for (int t = 0; t < count; t++)
        UNROLLED for (int r = 0; r < ROWS; r++)
            UNROLLED for (int v = 0; v < VECTORS; v++) sums[t][r][v] = (floats){0};
    for (int64_t k = 0; k < width; k += PARTS)
        UNROLLED for (int v = 0; v < VECTORS; v++)
            UNROLLED for (int r = 0; r < ROWS; r++) {
                const floats w = weights_at(type, rows[r], k + v * LANES);
                if (count == 1 && v == 0) /* the same place in the next rows */
                    __builtin_prefetch(rows[r] +
                                       (ROWS * width + k) * (type == GGML_TYPE_F32 ? 4 : 2));
                UNROLLED for (int t = 0; t < count; t++)
                    sums[t][r][v] =
                        fuse(w, *(const floats *)(in[t] + k + v * LANES), sums[t][r][v]);
            }
    UNROLLED for (int t = 0; t < count; t++)
        UNROLLED for (int r = 0; r < ROWS; r++) results[t][r] = fold_lanes(sums[t][r]);
}

INLINE void all_tokens(enum ggml_type type, const char *rows[ROWS], int64_t width,
                       const tokens *batch, float results[][ROWS]) {
    int t = 0;
    for (; t + TOGETHER <= batch->count; t += TOGETHER)
        some_tokens(type, TOGETHER, rows, width, batch->in + t, results + t);
    for (; t < batch->count; t++) some_tokens(type, 1, rows, width, batch->in + t, results + t);
}

void float_product(const matrix *m, int64_t first, int64_t end, const tokens *batch) {
    if (m->width % PARTS) {
        reference_product(m, first, end, batch);
        return;
    }
    float *decoded = m->decoder ? borrow(ROWS * m->width * sizeof *decoded) : NULL;
    for (int64_t row = first; row < end; row += ROWS) {
        const char *rows[ROWS];
        float results[MOST_TOKENS][ROWS];
        for (int r = 0; r < ROWS; r++) {
            const int64_t own = least(row + r, end - 1);
            if (decoded) decode_row(m, own, decoded + r * m->width);
            rows[r] = decoded ? (char *)(decoded + r * m->width) : m->data + own * m->stride;
        }
        if (m->type == GGML_TYPE_F16) all_tokens(GGML_TYPE_F16, rows, m->width, batch, results);
        else if (m->type == GGML_TYPE_BF16)
            all_tokens(GGML_TYPE_BF16, rows, m->width, batch, results);
        else all_tokens(GGML_TYPE_F32, rows, m->width, batch, results);
        for (int t = 0; t < batch->count; t++)
            for (int r = 0; r < least(ROWS, end - row); r++) batch->out[t][row + r] = results[t][r];
    }
    give_back(decoded);
}
#endif

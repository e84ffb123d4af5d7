/* Products with weights that are plain numbers, on vectors. The lanes hold the partial sums of
 * `dot`. 16-bit weights are widened in registers, and the rarer quantized types a strip of rows
 * at a time.
 */

#include "weights.h"

#ifdef LANES
#include "lanes.h"

#define VECTORS (PARTS / LANES)
#define ROWS (LANES == 16 ? 4 : 2)
#define TOGETHER (LANES == 16 ? 6 : 3) /* tokens; with ROWS, as many sums as fit in registers */
#define STRIP 16                       /* rows that a few tokens go through while they are cached */

INLINE floats weights_at(enum ggml_type type, const char *row, int64_t k) {
    if (type == GGML_TYPE_F16) return halves_at(row + 2 * k);
    if (type == GGML_TYPE_BF16) return (floats)(shorts_at(row + 2 * k) << 16);
    return *(const floats *)(row + 4 * k);
}

typedef float four __attribute__((vector_size(16)));

/* 16 numbers, folded by halves twice. */
INLINE four folded_twice(const floats sums[VECTORS]) {
    four quarters[4];
    memcpy(quarters, sums, sizeof quarters);
    return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}

/* Sets out[r] to the folded partial sums of row r. */
INLINE void fold_rows(floats sums[ROWS][VECTORS], float out[ROWS]) {
#if LANES == 16
    floats rows[ROWS]; /* each round halves the vectors, and the partial sums of each row */
    UNROLLED for (int r = 0; r < ROWS; r++) rows[r] = sums[r][0];
    UNROLLED for (int half = ROWS / 2; half; half /= 2)
        UNROLLED for (int r = 0; r < half; r++)
            rows[r] = zip(rows[r], rows[r + half], 0) + zip(rows[r], rows[r + half], 1);
    const four found = folded_twice(rows);
    memcpy(out, &found, sizeof found);
#else
    UNROLLED for (int r = 0; r < ROWS; r++) {
        const four half = folded_twice(sums[r]);
        out[r] = (half[0] + half[2]) + (half[1] + half[3]);
    }
#endif
}

/* Weights to fetch on the way: `each` bytes for every PARTS columns. */
typedef struct {
    const char *at;
    int each;
} upcoming;

INLINE void some_tokens(enum ggml_type type, const int count, const char *rows[ROWS], int64_t width,
                        upcoming ahead, const float *const *in, float results[][ROWS]) {
    floats sums[TOGETHER][ROWS][VECTORS];
    UNROLLED for (int t = 0; t < count; t++)
        UNROLLED for (int r = 0; r < ROWS; r++)
            UNROLLED for (int v = 0; v < VECTORS; v++) sums[t][r][v] = (floats){0};
    for (int64_t k = 0; k < width; k += PARTS) {
        __builtin_prefetch(ahead.at);
        if (ROWS == 4) __builtin_prefetch(ahead.at + 64);
        ahead.at += ahead.each;
        UNROLLED for (int v = 0; v < VECTORS; v++) {
            floats w[ROWS];
            UNROLLED for (int r = 0; r < ROWS; r++) w[r] = weights_at(type, rows[r], k + v * LANES);
            UNROLLED for (int t = 0; t < count; t++) {
                const floats x = *(const floats *)(in[t] + k + v * LANES);
                UNROLLED for (int r = 0; r < ROWS; r++)
                    sums[t][r][v] = fuse(w[r], x, sums[t][r][v]);
            }
        }
    }
    UNROLLED for (int t = 0; t < count; t++) fold_rows(sums[t], results[t]);
}

INLINE void some_rows(enum ggml_type type, int count, const char *rows[ROWS], int64_t width,
                      upcoming ahead, const float *const *in, float results[][ROWS]) {
    UNROLLED for (int n = 1; n <= TOGETHER; n++)
        if (n == count) some_tokens(type, n, rows, width, ahead, in, results);
}

/* Rows `first` to `end`, at most STRIP. `m` has plain numbers, and its row 0 is row `first`. */
static void strip(const matrix *m, int64_t first, int64_t end, const tokens *batch) {
    const int turns = (batch->count + TOGETHER - 1) / TOGETHER;
    const int each = (ROWS * PARTS * (m->type == GGML_TYPE_F32 ? 4 : 2) + turns - 1) / turns;
    for (int turn = 0; turn < turns; turn++) {
        const int from = batch->count * turn / turns;
        const int count = batch->count * (turn + 1) / turns - from;
        const float *const *in = batch->in + from;
        for (int64_t row = first; row < end; row += ROWS) {
            const char *rows[ROWS];
            float results[TOGETHER][ROWS];
            for (int r = 0; r < ROWS; r++)
                rows[r] = m->data + (least(row + r, end - 1) - first) * m->stride;
            /* Each turn fetches its share of the next strip. */
            const int64_t done = (turn * STRIP + row - first) * m->stride / turns;
            const upcoming ahead = {m->data + (turns > 1 ? STRIP : ROWS) * m->stride + done, each};
            if (m->type == GGML_TYPE_F16)
                some_rows(GGML_TYPE_F16, count, rows, m->width, ahead, in, results);
            else if (m->type == GGML_TYPE_BF16)
                some_rows(GGML_TYPE_BF16, count, rows, m->width, ahead, in, results);
            else some_rows(GGML_TYPE_F32, count, rows, m->width, ahead, in, results);
            for (int t = 0; t < count; t++) {
                float *out = batch->out[from + t] + row;
                if (row + ROWS <= end) memcpy(out, results[t], sizeof results[t]);
                else memcpy(out, results[t], (end - row) * sizeof *out);
            }
        }
    }
}

void float_product(const matrix *m, int64_t first, int64_t end, const tokens *batch) {
    if (m->width % PARTS) {
        reference_product(m, first, end, batch);
        return;
    }
    matrix part = *m;
    float *decoded = m->decoder ? borrow(STRIP * m->width * sizeof *decoded) : NULL;
    if (decoded) part.type = GGML_TYPE_F32, part.stride = m->width * sizeof *decoded;
    for (int64_t row = first; row < end; row += STRIP) {
        const int64_t stop = least(row + STRIP, end);
        for (int64_t r = row; decoded && r < stop; r++)
            decode_row(m, r, decoded + (r - row) * m->width);
        part.data = decoded ? (char *)decoded : m->data + row * m->stride;
        strip(&part, row, stop, batch);
    }
    give_back(decoded);
}
#endif

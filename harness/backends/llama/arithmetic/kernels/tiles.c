/* Quantized weights rearranged in place, so that each lane of a vector works on a row of its own.
 *
 * A tile is LANES rows. It holds, block by block, the first word of each row, then the second, and
 * so on, and last each row's bytes that are in no word. Rows beyond the last whole tile stay as
 * they are.
 */

#include "weights.h"

#ifdef LANES
/* Where a block's bytes that are in no word start. */
INLINE int loose_start(format f) { return f.lead ? 0 : f.bytes / 4 * 4; }

/* Lanes beyond the last row repeat it. */
void copy_tile(const matrix *m, int64_t first, char *tile) {
    const format f = format_of(m->type);
    const int count = f.bytes / 4, loose = f.bytes % 4;
    for (int64_t block = 0; block < m->width / f.weights; block++, tile += LANES * f.bytes)
        for (int lane = 0; lane < LANES; lane++) {
            const char *in =
                m->data + least(first + lane, m->rows - 1) * m->stride + block * f.bytes;
            for (int w = 0; w < count; w++)
                memcpy(tile + 4 * (w * LANES + lane), in + f.lead + 4 * w, 4);
            for (int i = 0; i < loose; i++)
                tile[4 * count * LANES + loose * lane + i] = in[loose_start(f) + i];
        }
}

void arrange_in_tiles(const matrix *m) {
    char *tile = borrow(LANES * m->stride);
    for (int64_t first = 0; first + LANES <= m->rows; first += LANES) {
        copy_tile(m, first, tile);
        memcpy(m->data + first * m->stride, tile, LANES * m->stride);
    }
    give_back(tile);
}
#endif

/* One block of a row, as the file has it. */
void copy_block(const matrix *m, int64_t row, int64_t block, uint8_t *out) {
    const format f = format_of(m->type);
#ifdef LANES
    if (m->tiled && row < m->rows / LANES * LANES) {
        const int lane = row % LANES, count = f.bytes / 4, loose = f.bytes % 4;
        const char *tile = m->data + (row - lane) * m->stride + block * LANES * f.bytes;
        for (int w = 0; w < count; w++)
            memcpy(out + f.lead + 4 * w, tile + 4 * (w * LANES + lane), 4);
        memcpy(out + loose_start(f), tile + 4 * count * LANES + loose * lane, loose);
        return;
    }
#endif
    memcpy(out, m->data + row * m->stride + block * f.bytes, f.bytes);
}

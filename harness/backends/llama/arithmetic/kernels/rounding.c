/* Activations as 16-bit integers, on vectors. LANES groups go together, so that a transposition
 * does the work of as many searches across lanes.
 */

#include "weights.h"

#ifdef LANES
#include "lanes.h"

#define VECTORS (GROUP / LANES)

INLINE floats peaks_of(const floats *groups[LANES]) {
    floats tops[LANES];
    UNROLLED for (int g = 0; g < LANES; g++) {
        ints top = (ints)groups[g][0] & 0x7fffffff;
        UNROLLED for (int v = 1; v < VECTORS; v++)
            top = larger(top, (ints)groups[g][v] & 0x7fffffff);
        tops[g] = (floats)top;
    }
    transpose(tops);
    UNROLLED for (int half = LANES / 2; half; half /= 2)
        UNROLLED for (int i = 0; i < half; i++)
            tops[i] = (floats)larger((ints)tops[i], (ints)tops[i + half]);
    return tops[0];
}

INLINE ints sums_of(floats parts[LANES]) {
    words sums = {0};
    transpose(parts);
    UNROLLED for (int i = 0; i < LANES; i++) sums += (words)parts[i];
    return (ints)sums;
}

/* `count` groups, up to LANES, whose results lie `stride` apart. */
static void round_groups(const float *in, int count, bool with_sums, rounded *out, int stride) {
    const floats *groups[LANES];
    UNROLLED for (int g = 0; g < LANES; g++)
        groups[g] = (const floats *)in + least(g, count - 1) * VECTORS;
    const floats peaks = peaks_of(groups), scales = peaks / LARGEST;
    const floats inverses = pick(peaks < SMALLEST_PEAK, spread(0), LARGEST / peaks);
    floats halves[2][LANES];
    for (int g = 0; g < LANES; g++) {
        words whole[VECTORS], sums[2] = {0};
        UNROLLED for (int v = 0; v < VECTORS; v++) {
            whole[v] =
                (words)fuse(groups[g][v], spread(inverses[g]), spread(ROUNDER)) - bits_of(ROUNDER);
            sums[2 * v / VECTORS] += whole[v];
        }
        halves[0][g] = (floats)sums[0], halves[1][g] = (floats)sums[1];
        if (g >= count) continue;
        UNROLLED for (int v = 0; v < VECTORS; v += 2)
            ((shorts *)out[g * stride].integers)[v / 2] = in_place_order(whole[v], whole[v + 1]);
        out[g * stride].scale = scales[g];
    }
    if (!with_sums) return;
    const ints first = sums_of(halves[0]), second = sums_of(halves[1]);
    const ints sums[] = {first, second, (ints)((words)first + (words)second)};
    UNROLLED for (int i = 0; i < 3; i++) {
        const floats totals = floats_of(sums[i]) * scales;
        for (int g = 0; g < count; g++)
            out[g * stride].sums[i] = sums[i][g], out[g * stride].totals[i] = totals[g];
    }
}

void vector_rounding(const tokens *batch, int64_t width, bool with_sums) {
    for (int t = 0; t < batch->count; t++)
        for (int64_t g = 0; g < width / GROUP; g += LANES)
            round_groups(batch->in[t] + g * GROUP, least(LANES, width / GROUP - g), with_sums,
                         batch->groups + g * batch->count + t, batch->count);
}
#endif

/* Activations as 16-bit integers, on vectors. LANES groups go together, so that they share the
 * work of searching and adding across lanes.
 */

#include "weights.h"

#ifdef LANES
#include "unpack.h"

#define VECTORS (GROUP / LANES)

INLINE floats joined(bool highest, floats a, floats b) {
    return highest ? (floats)larger((ints)a, (ints)b) : (floats)((words)a + (words)b);
}

/* Lane i gets the highest, or the sum, of the integers in rows[i]. */
INLINE floats across(bool highest, floats rows[LANES]) {
#if LANES == 8
    transpose(rows);
#endif
    UNROLLED for (int half = LANES / 2; half; half /= 2)
        UNROLLED for (int i = 0; i < half; i++) {
            const floats a = rows[i], b = rows[i + half];
#if LANES == 8
            rows[i] = joined(highest, a, b);
#else
            rows[i] = joined(highest, zip(a, b, 0), zip(a, b, 1));
#endif
        }
    return rows[0];
}

INLINE floats peaks_of(const floats *groups[LANES]) {
    floats tops[LANES];
    UNROLLED for (int g = 0; g < LANES; g++) {
        ints top = (ints)groups[g][0] & 0x7fffffff;
        UNROLLED for (int v = 1; v < VECTORS; v++)
            top = larger(top, (ints)groups[g][v] & 0x7fffffff);
        tops[g] = (floats)top;
    }
    return across(true, tops);
}

/* `count` groups, up to LANES, whose results lie `stride` apart. */
INLINE void round_groups(const int spans, const float *in, int count, int bias, rounded *out,
                         int stride) {
    const floats *groups[LANES];
    UNROLLED for (int g = 0; g < LANES; g++)
        groups[g] = (const floats *)in + least(g, count - 1) * VECTORS;
    const floats peaks = peaks_of(groups), scales = peaks / LARGEST;
    const floats inverses = pick(peaks < SMALLEST_PEAK, spread(0), LARGEST / peaks);
    floats parts[2][LANES], totals[2];
    words starts[2];
    for (int g = 0; g < LANES; g++) {
        words whole[VECTORS], sums[2] = {0};
        UNROLLED for (int v = 0; v < VECTORS; v++) {
            whole[v] =
                (words)fuse(groups[g][v], spread(inverses[g]), spread(ROUNDER)) - bits_of(ROUNDER);
            sums[spans * v / VECTORS] += whole[v];
        }
        UNROLLED for (int i = 0; i < spans; i++) parts[i][g] = (floats)sums[i];
        if (g >= count) continue;
        UNROLLED for (int v = 0; v < VECTORS; v += 2)
            ((shorts *)out[g * stride].integers)[v / 2] = in_place_order(whole[v], whole[v + 1]);
    }
    UNROLLED for (int i = 0; i < spans; i++) {
        const words sums = (words)across(false, parts[i]);
        totals[i] = floats_of((ints)sums) * scales, starts[i] = sums * -bias;
    }
    for (int g = 0; g < count; g++, out += stride) {
        out->scale = scales[g];
        UNROLLED for (int i = 0; i < spans; i++)
            out->totals[i] = totals[i][g], out->starts[i] = starts[i][g];
    }
}

/* All tokens take their turn at the same groups, which keeps the writes in order. */
void vector_rounding(const tokens *batch, int64_t width, enum ggml_type type) {
    const bool whole = format_of(type).span == GROUP;
    const int bias = bias_of(type);
    for (int64_t g = 0; g < width / GROUP; g += LANES)
        for (int t = 0; t < batch->count; t++) {
            const float *in = batch->in[t] + g * GROUP;
            const float *next = batch->in[least(t + 1, batch->count - 1)] + g * GROUP;
            for (int k = 0; k < LANES * GROUP; k += 16) __builtin_prefetch(next + k);
            const int count = least(LANES, width / GROUP - g);
            rounded *out = batch->groups + g * batch->count + t;
            if (whole) round_groups(1, in, count, bias, out, batch->count);
            else round_groups(2, in, count, bias, out, batch->count);
        }
}
#endif

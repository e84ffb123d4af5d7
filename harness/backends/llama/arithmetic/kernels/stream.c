/* A tile's products with a few tokens, where writing answers spends its time. The weights are
 * unpacked in registers as they stream in from memory.
 */

#include "weights.h"

#ifdef LANES
#include "panel.h"

#define AHEAD 4096 /* bytes of weights that are asked for before they are needed */

INLINE void add_group(enum ggml_type type, const int count, const char *block, int g,
                      const rounded *x, floats *results) {
    const format f = format_of(type);
    const int pairs = f.span / 2, each = LANES * f.bytes / (f.weights / GROUP);
    const int chains = count <= 4 && LANES == 16 ? 2 : 1; /* a sum waits for the one before it */
    fetch(block + AHEAD + g * each, each);
    UNROLLED for (int half = 0; half < GROUP / f.span; half++) {
        tally sums[FEW][2];
        UNROLLED for (int t = 0; t < count; t++)
            sums[t][0] = starting((words){0} + x[t].starts[half]), sums[t][1] = (tally){0};
        UNROLLED for (int p = half * pairs; p < (half + 1) * pairs; p++) {
            const shorts w = two_integers(type, block, g, p);
            UNROLLED for (int t = 0; t < count; t++) {
                tally *sum = &sums[t][p % chains];
                *sum = count_in(*sum, w, two_activations(x + t, p));
                keep_in_order(sum);
            }
        }
        const floats scales = scales_of(type, block, g, half);
        const floats offsets = f.offsets ? offsets_of(type, block, g, half) : scales;
        UNROLLED for (int t = 0; t < count; t++) {
            const floats sum = floats_of(counted(sums[t][0]) + counted(sums[t][1]));
            results[t] = fuse(sum, scales * x[t].scale, results[t]);
            if (f.offsets) results[t] = fuse(offsets, spread(x[t].totals[half]), results[t]);
        }
    }
}

INLINE void stream_tile(enum ggml_type type, const int count, const char *block, int64_t width,
                        const rounded *x, int stride, floats (*out)[TILES]) {
    const format f = format_of(type);
    const int groups = f.weights / GROUP;
    floats results[FEW];
    UNROLLED for (int t = 0; t < count; t++) results[t] = (floats){0};
    for (int64_t k = 0; k < width; k += f.weights, block += LANES * f.bytes) {
        if (count == 1) { /* for one token, unpacking is most of the work: constant shifts pay */
            UNROLLED for (int g = 0; g < groups; g++, x += stride)
                add_group(type, count, block, g, x, results);
        } else {
            ROLLED for (int g = 0; g < groups; g++, x += stride)
                add_group(type, count, block, g, x, results);
        }
    }
    UNROLLED for (int t = 0; t < count; t++) out[t][0] = results[t];
}

#define STREAM(name, count)                                                                        \
    static void name##_##count(const char *tile, int64_t width, const rounded *x, int stride,      \
                               floats(*out)[TILES]) {                                              \
        stream_tile(GGML_TYPE_##name, count, tile, width, x, stride, out);                         \
    }
#if FEW == 8
#define X(name, ...) STREAM(name, 1) STREAM(name, 2) STREAM(name, 4) STREAM(name, 8)
#define ALL(name, ...) [GGML_TYPE_##name] = {name##_1, name##_2, name##_4, name##_8},
#else
#define X(name, ...) STREAM(name, 1) STREAM(name, 2) STREAM(name, 4)
#define ALL(name, ...) [GGML_TYPE_##name] = {name##_1, name##_2, name##_4},
#endif
FORMATS(X)

/* For 1, 2, 4 and 8 tokens. */
static void (*const STREAMS[GGML_TYPE_COUNT][4])(const char *, int64_t, const rounded *, int,
                                                 floats (*)[TILES]) = {FORMATS(ALL)};

void few_tokens(const matrix *m, const char *tile, const tokens *batch, floats (*results)[TILES]) {
    for (int t = 0; t < batch->count;) { /* a second turn finds the tile in the cache */
        const int power = 31 - __builtin_clz(batch->count - t);
        STREAMS[m->type][power](tile, m->width, batch->groups + t, batch->count, results + t);
        t += 1 << power;
    }
}
#endif

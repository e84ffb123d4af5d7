/* A panel's products with many tokens, where reading a prompt spends its time. See also couples.c.
 */

#include "weights.h"

#ifdef LANES
#include "panel.h"

#define TOGETHER 4 /* tokens whose sums are in registers at once */
#define AHEAD 3072 /* bytes of activations; those of a wide matrix outgrow the second-level cache */
#define EACH_SUM                                                                                   \
    UNROLLED for (int t = 0; t < count; t++)                                                       \
        UNROLLED for (int i = 0; i < TILES; i++)

/* `squares` is what coupled pairs add that depends on the row alone. */
INLINE void some_tokens(const int count, const int span, const bool offsets, const bool coupled,
                        const panel *w, words (*squares)[TILES], const rounded *x,
                        floats (*restrict results)[TILES]) {
    UNROLLED for (int half = 0; half < GROUP / span; half++) {
        /* Or compilers load everything ahead of time, into registers that they then spill. */
        __asm__ volatile("" : "+r"(w), "+r"(x));
        tally sums[TOGETHER][TILES];
        EACH_SUM sums[t][i] = coupled ? starting(x[t].coupled_starts[half] - squares[half][i])
                                      : starting((words){0} + x[t].starts[half]);
        UNROLLED for (int p = half * span / 2; p < (half + 1) * span / 2; p++) {
            const bool couple = coupled && is_coupled(p);
            if (couple && p % 2) continue;
            EACH_SUM {
                shorts a = w->pairs[p][i], b = two_activations(x + t, p);
                if (couple) {
                    a = (shorts)((ushorts)a + (ushorts)two_activations(x + t, p + 1));
                    b = (shorts)((ushorts)b + (ushorts)w->pairs[p + 1][i]);
                }
                sums[t][i] = count_in(sums[t][i], a, b);
                keep_in_order(&sums[t][i]);
            }
        }
        EACH_SUM {
            const floats scale = w->scales[half][i] * x[t].scale;
            const floats result = fuse(floats_of(counted(sums[t][i])), scale, results[t][i]);
            results[t][i] =
                offsets ? fuse(w->offsets[half][i], spread(x[t].totals[half]), result) : result;
        }
    }
}

INLINE void all_tokens(const int span, const bool offsets, const bool coupled, const panel *w,
                       const rounded *x, int count, floats (*results)[TILES]) {
    const int halves = coupled ? GROUP / span : 0;
    words squares[2][TILES];
    UNROLLED for (int half = 0; half < halves; half++)
        UNROLLED for (int i = 0; i < TILES; i++) {
            tally sum = {0};
            UNROLLED for (int p = half * span / 2; p < (half + 1) * span / 2; p += 2)
                if (is_coupled(p)) sum = count_in(sum, w->pairs[p][i], w->pairs[p + 1][i]);
            squares[half][i] = (words)counted(sum);
        }
    int t = 0;
    for (; t + TOGETHER <= count; t += TOGETHER) {
        fetch((const char *)(x + t) + AHEAD, TOGETHER * sizeof *x);
        uint32_t awkward = !coupled;
        UNROLLED for (int i = 0; i < TOGETHER; i++) if (coupled) awkward |= x[t + i].awkward;
        if (__builtin_expect(awkward, 0))
            some_tokens(TOGETHER, span, offsets, false, w, NULL, x + t, results + t);
        else some_tokens(TOGETHER, span, offsets, true, w, squares, x + t, results + t);
    }
    for (; t + 2 <= count; t += 2)
        some_tokens(2, span, offsets, false, w, NULL, x + t, results + t);
    if (t < count) some_tokens(1, span, offsets, false, w, NULL, x + t, results + t);
}

#define USER(name, ...)                                                                            \
    static void name(const panel *w, const rounded *x, int count, floats(*results)[TILES]) {       \
        all_tokens(__VA_ARGS__, w, x, count, results);                                             \
    }
USER(halves, 16, false, false)
USER(halves_with_offsets, 16, true, false)
USER(wholes, GROUP, false, false)
USER(wholes_with_offsets, GROUP, true, false)
#ifdef COUPLES
#if LANES == 16
USER(coupled_halves, 16, false, true)
USER(coupled_halves_with_offsets, 16, true, true)
#endif
USER(coupled_wholes, GROUP, false, true)
USER(coupled_wholes_with_offsets, GROUP, true, true)
#endif

panel_user user_of_panels(enum ggml_type type, const tokens *batch) {
    const format f = format_of(type);
    (void)batch;
#ifdef COUPLES
#if LANES == 16
    if (batch->coupled && f.span < GROUP)
        return f.offsets ? coupled_halves_with_offsets : coupled_halves;
#endif
    if (batch->coupled) return f.offsets ? coupled_wholes_with_offsets : coupled_wholes;
#endif
    if (f.span < GROUP) return f.offsets ? halves_with_offsets : halves;
    return f.offsets ? wholes_with_offsets : wholes;
}
#endif

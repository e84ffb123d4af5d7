/* Activations made ready for Winograd's inner product, which trades multiplications for additions:
 *
 *     w[p]·a[p] + w[q]·a[q] = (w[p] + a[q])·(w[q] + a[p]) − w[p]·w[q] − a[p]·a[q]
 *
 * The last two terms depend on the row alone and on the token alone. All are integers, so the sum
 * is the same. It pays on AMD's processors, whose adders are idle beside the multipliers.
 *
 * w + a must fit in 16 bits. No w is negative, so a group with too high an `a` is negated, and its
 * scale too. One that also has too low an `a` is `awkward`, and is multiplied in the usual way.
 */

#include "weights.h"

#ifdef COUPLES
#include <cpuid.h>

#include "unpack.h"

static bool adders_are_idle(void) {
    static int known; /* in a virtual machine, asking takes microseconds */
    int answer = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!answer) {
        unsigned highest, b, c, d;
        __cpuid(0, highest, b, c, d);
        answer = b == signature_AMD_ebx ? 1 : -1;
        __atomic_store_n(&known, answer, __ATOMIC_RELAXED);
    }
    return answer > 0;
}

/* Negating changes the sign of a zero term, which shows only if a result has underflowed to −0.
 * That takes a scale far smaller than this. */
static bool any_is_tiny(const rounded *x, int64_t count) {
    bool found = false;
    for (int64_t i = 0; i < count; i++) found |= (x[i].scale > 0) & (x[i].scale < 0x1p-80f);
    return found;
}

bool couple(enum ggml_type type, rounded *x, int64_t count) {
    if (!adders_are_idle() || any_is_tiny(x, count)) return false;
    const format f = format_of(type);
    const int16_t room = LARGEST - (bias_of(type) == 128 ? 255 : 63);
    uint32_t columns = 0, firsts = 0;
    for (int p = 0; p < PAIRS; p++)
        if (is_coupled(p)) columns |= 3u << 2 * p, firsts |= (p + 1) % 2 << p;
    for (; count--; x++) {
        const __m512i a = _mm512_loadu_si512(x->integers);
        const bool high = _mm512_mask_cmpgt_epi16_mask(columns, a, _mm512_set1_epi16(room));
        const bool low = _mm512_mask_cmplt_epi16_mask(columns, a, _mm512_set1_epi16(-room));
        const __m512i products = _mm512_maskz_madd_epi16(firsts, a, _mm512_srli_epi64(a, 32));
        words sums = (words)products + (words)_mm512_bsrli_epi128(products, 8);
        sums += (words)_mm512_shuffle_i32x4((__m512i)sums, (__m512i)sums, 0xb1);
        const uint32_t sign = 1 - 2 * high;
        _mm512_storeu_si512(x->integers, _mm512_mask_sub_epi16(a, -high, (__m512i){0}, a));
        x->scale = float_of(bits_of(x->scale) ^ (uint32_t)high << 31);
        if (f.span == GROUP) {
            x->coupled_starts[0] = (x->starts[0] *= sign) - sums[0] - sums[8];
        } else {
            x->coupled_starts[0] = (x->starts[0] *= sign) - sums[0];
            x->coupled_starts[1] = (x->starts[1] *= sign) - sums[8];
        }
        x->awkward = high & low;
    }
    return true;
}
#endif

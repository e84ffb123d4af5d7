/* Activations made ready for Winograd's inner product, which trades multiplications for additions:
 *
 *     w[p]·a[p] + w[q]·a[q] = (w[p] + a[q])·(w[q] + a[p]) − w[p]·w[q] − a[p]·a[q]
 *
 * The last two terms depend on the row alone and on the token alone. All are integers, so the sum
 * is the same. It pays on AMD's processors, which have more adders than multipliers.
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

/* Of the two halves of a group: the sums of a[p]·a[q] over their couples. */
INLINE __m128i own_products(__m256i front, __m256i back) {
    const __m256i both = _mm256_hadd_epi32(_mm256_madd_epi16(front, _mm256_srli_epi64(front, 32)),
                                           _mm256_madd_epi16(back, _mm256_srli_epi64(back, 32)));
    const __m128i four =
        _mm_add_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
    return _mm_hadd_epi32(four, four);
}

bool couple(enum ggml_type type, rounded *x, int64_t count) {
    const format f = format_of(type);
    if (LANES == 8 && f.span < GROUP) return false; /* two starts to a group undo the gain */
    if (!adders_are_idle() || any_is_tiny(x, count)) return false;
    const __m256i room = _mm256_set1_epi16(LARGEST - (bias_of(type) == 128 ? 255 : 63));
    const __m256i columns = {-is_coupled(0), -is_coupled(2), -is_coupled(4), -is_coupled(6)};
    for (; count--; x++) {
        __m256i_u *halves = (__m256i_u *)x->integers;
        const __m256i front = halves[0] & columns, back = halves[1] & columns;
        const __m256i lowest = _mm256_sub_epi16((__m256i){0}, _mm256_min_epi16(front, back));
        const bool high =
            _mm256_movemask_epi8(_mm256_cmpgt_epi16(_mm256_max_epi16(front, back), room));
        const bool low = _mm256_movemask_epi8(_mm256_cmpgt_epi16(lowest, room));
        const __m128i sums = own_products(front, back);
        const uint32_t first = _mm_extract_epi32(sums, 0), second = _mm_extract_epi32(sums, 1);
        const int sign = 1 - 2 * high;
        UNROLLED for (int half = 0; half < 2; half++)
            halves[half] = _mm256_sign_epi16(halves[half], _mm256_set1_epi16(sign));
        x->scale = float_of(bits_of(x->scale) ^ (uint32_t)high << 31);
        if (f.span == GROUP) {
            x->coupled_starts[0] = (x->starts[0] *= sign) - first - second;
        } else {
            x->coupled_starts[0] = (x->starts[0] *= sign) - first;
            x->coupled_starts[1] = (x->starts[1] *= sign) - second;
        }
        x->awkward = high & low;
    }
    return true;
}
#endif

/* The instruction sets that this processor and its system can run. Built for the least of them. */

#if defined(__x86_64__)
#include <cpuid.h>
#include <stdbool.h>

static bool all(unsigned found, unsigned wanted) { return (found & wanted) == wanted; }

/* The best comes first. builder/targets.py has the flags of each. */
const char *instruction_sets(void) {
    unsigned a, b, c, d, saved, more = 0;
    __cpuid(1, a, b, c, d);
    const unsigned basics = bit_SSE4_2 | bit_POPCNT | bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C;
    if (!all(c, basics) || __get_cpuid_max(0, 0) < 7) return "plain";
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0)); /* the registers that the system keeps */
    __cpuid_count(7, 0, a, b, c, d);
    if (!all(saved, 0x06) || !all(b, bit_AVX2 | bit_BMI | bit_BMI2)) return "plain";
    const unsigned wide = bit_AVX512F | bit_AVX512CD | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW;
    const bool avx512 = all(saved, 0xe6) && all(b, wide), wide_vnni = all(c, bit_AVX512VNNI);
    if (a >= 1) __cpuid_count(7, 1, more, b, c, d);
    const bool narrow_vnni = all(more, bit_AVXVNNI);
    if (avx512 && wide_vnni)
        return narrow_vnni ? "avx512-vnni avx512 avx2-vnni avx2 plain"
                           : "avx512-vnni avx512 avx2 plain";
    if (avx512) return "avx512 avx2 plain";
    return narrow_vnni ? "avx2-vnni avx2 plain" : "avx2 plain";
}
#elif defined(__aarch64__)
const char *instruction_sets(void) { return "neon plain"; }
#else
const char *instruction_sets(void) { return "plain"; }
#endif

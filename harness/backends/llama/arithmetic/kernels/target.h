/* Which kernel this build has. A vector has LANES lanes of 32 bits; the plain reference has none.
 */
#pragma once

#if defined(PLAIN)
#define KERNEL "plain"
#elif defined(__AVX512BW__) && defined(__FMA__) && defined(__F16C__)
#define KERNEL "avx512"
#define LANES 16
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#define KERNEL "avx2"
#define LANES 8
#elif defined(__aarch64__)
#define KERNEL "neon"
#define LANES 4
#else
#define KERNEL "plain"
#endif

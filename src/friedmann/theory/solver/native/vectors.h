/* Eight doubles at a time, with the widest instructions of the processor that runs the program, since unlike
 * nodes share one build. No sum changes its order with the width, so all give the same bits. */
#ifndef VECTORS_H
#define VECTORS_H
#include <stdlib.h>

/* Clang gives such a function a name that other files cannot link to. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

/* For what a VECTORISED function calls. */
#define INLINED static inline __attribute__((always_inline))

enum { LANES = 8 };
typedef double Lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double)), may_alias));
#define EACH_LANE for (int lane = 0; lane < LANES; lane++)

#endif

/* A vector level counts only if the processor has its instructions and the kernel saves its registers. */
#include "base/cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>

enum { AVX_REGISTERS = 0x06, AVX512_REGISTERS = 0xe6 }; /* bits of XCR0 */

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

sh_vector_level sh_cpu_probe_vectors(void) {
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_AVX)) return SH_VECTORS_BASE;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!has_all(saved, AVX_REGISTERS) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has_all(b, bit_AVX2))
        return SH_VECTORS_BASE;
    bool widest = has_all(saved, AVX512_REGISTERS) && has_all(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ);
    return widest ? SH_VECTORS_AVX512 : SH_VECTORS_AVX2;
}
#else
sh_vector_level sh_cpu_probe_vectors(void) { return SH_VECTORS_BASE; }
#endif

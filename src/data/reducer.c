/* Finds kernels and names operators. */
#include "data/kernels.h"

const sh_reducer *sh_reducer_find(sh_operator operator_kind, sh_element element) {
    const sh_reducer *levels = sh_vector_reducers[operator_kind][element];
    return SH_LIKELY(levels) ? &levels[sh_cpu_vectors()] : sh_scalar_reducers[operator_kind][element];
}

const char *sh_operator_name(sh_operator operator_kind) {
    static const char names[SH_OPERATOR_KINDS][20] = {
        [SH_OPERATOR_USER] = "user-defined",
        [SH_OPERATOR_SUM] = "sum",
        [SH_OPERATOR_PRODUCT] = "product",
        [SH_OPERATOR_MIN] = "min",
        [SH_OPERATOR_MAX] = "max",
        [SH_OPERATOR_BIT_AND] = "bitwise and",
        [SH_OPERATOR_BIT_OR] = "bitwise or",
        [SH_OPERATOR_BIT_XOR] = "bitwise xor",
        [SH_OPERATOR_AND] = "logical and",
        [SH_OPERATOR_OR] = "logical or",
        [SH_OPERATOR_XOR] = "logical xor",
        [SH_OPERATOR_MIN_INDEX] = "min with index",
        [SH_OPERATOR_MAX_INDEX] = "max with index",
        [SH_OPERATOR_EXACT_SUM] = "exact sum",
    };
    return operator_kind < SH_OPERATOR_KINDS ? names[operator_kind] : "unknown";
}

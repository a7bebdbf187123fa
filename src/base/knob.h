/* Overrides a constant from the environment, while it is being tuned. */
#include <stdlib.h>
// NOLINTNEXTLINE
#define KNOB(name, standard)                      \
    ({                                            \
        static long v_ = -2;                      \
        if (__builtin_expect(v_ == -2, 0)) {      \
            const char *t_ = getenv("K_" #name);  \
            v_ = t_ ? atol(t_) : -1;              \
        }                                         \
        v_ < 0 ? (size_t)(standard) : (size_t)v_; \
    })

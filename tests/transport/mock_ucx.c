/* A libucp.so.0 that seems to have RDMA. The real one does the work, over its TCP.
 *
 *   MOCK_TRANSPORTS    what UCX finds, as in "tcp,rc_verbs,ud_verbs:aux"
 *   MOCK_UNREACHABLE   if set, every peer is on another fabric
 *
 * Each worker prints the transports that it would use. */
#include "transport/ucx/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *real;
static char allowed[256];

__attribute__((constructor)) static void load_real(void) { real = dlopen(REAL_UCX, RTLD_NOW); }

#define REAL(name) ((__typeof__(name) *)dlsym(real, #name))

static const char *transports(void) { return *allowed ? allowed : getenv("MOCK_TRANSPORTS"); }

static ucs_status_t modify(ucp_config_t *config, const char *name, const char *value) {
    (void)config;
    if (strcmp(name, "TLS") == 0) snprintf(allowed, sizeof allowed, "%s", value);
    return UCS_OK;
}

/* As UCX 1.10 to 1.23 print it. */
static void print_info(ucp_context_h context, FILE *stream) {
    (void)context;
    fputs("#\n# UCP context\n#\n#     component 0  :  ib\n#\n#            md 0  :  component 0  rc_verbs \n#\n",
          stream);
    char *list = strdup(transports()), *rest = list;
    int count = 0;
    for (char *item; (item = strsep(&rest, ","));) {
        const char *name = strsep(&item, ":");
        for (int device = 0; device < 2; device++)
            fprintf(stream, "#      resource %-2d :  md %-2d dev %-2d flags %c- %s/card%d:1\n", count++, 0, device,
                    item ? 'a' : '-', name, device);
    }
    free(list);
}

static ucs_status_t create_worker(ucp_context_h context, const ucp_worker_params_t *how, ucp_worker_h *worker) {
    fprintf(stderr, "a worker over <%s>\n", transports());
    return REAL(ucp_worker_create)(context, how, worker);
}

static ucs_status_t create_endpoint(ucp_worker_h worker, const ucp_ep_params_t *how, ucp_ep_h *endpoint) {
    if (getenv("MOCK_UNREACHABLE")) return UCS_ERR_UNREACHABLE;
    fputs("an endpoint\n", stderr);
    return REAL(ucp_ep_create)(worker, how, endpoint);
}

static void *find(const char *name) {
    if (strcmp(name, "ucp_config_modify") == 0) return (void *)modify;
    if (strcmp(name, "ucp_context_print_info") == 0) return (void *)print_info;
    if (strcmp(name, "ucp_worker_create") == 0) return (void *)create_worker;
    if (strcmp(name, "ucp_ep_create") == 0) return (void *)create_endpoint;
    return dlsym(real, name);
}

/* dlsym calls the resolver. */
#define EXPORT(name)                                                                                             \
    __attribute__((used)) static __typeof__(name) *find_##name(void) { return (__typeof__(name) *)find(#name); } \
    SH_EXPORT __typeof__(name)(name) __attribute__((ifunc("find_" #name)));
SH_UCX_CALLS(EXPORT)

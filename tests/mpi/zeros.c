/* Calls each function that is named on its input with nothing but zeros, and prints whether Shoal supports it. No such
 * call may crash. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

/* On the supported processors, a function takes no notice of further arguments. */
typedef int any_function(long, long, long, long, long, long, long, long, long, long, long, long, long);

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (char name[100]; scanf("%99s", name) == 1;) {
        any_function *function = (any_function *)dlsym(RTLD_DEFAULT, name);
        if (!function) return 1;
        int code = function(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
        printf("%s %s\n", name, code == MPI_ERR_UNSUPPORTED_OPERATION ? "no" : "yes");
    }
    return MPI_Finalize();
}

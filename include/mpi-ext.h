/* Programs written for Open MPI look here for extensions. In Shoal, mpi.h declares everything. */
#include <mpi.h>

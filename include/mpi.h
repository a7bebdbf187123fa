/* Shoal's MPI 5.0 for C, in the standard ABI: a program built with this header runs on any libmpi_abi.so.1.
 * It compiles as C89 and later, and as C++. The build generates constants.h and functions.h. */
#ifndef SHOAL_MPI_H
#define SHOAL_MPI_H

#include "shoal/mpi/types.h"

#include "shoal/mpi/constants.h"
#include "shoal/mpi/functions.h"
#include "shoal/mpi/legacy.h"

#endif

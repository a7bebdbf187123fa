/* The external32 representation: big-endian, with sizes that are the same on every machine (MPI 5.0, section 15.5.2).
 */
#ifndef SH_MPI_PACK_H
#define SH_MPI_PACK_H

#include "mpi/datatype_recipe.h"

/* Converts the items of `view` to those at `external`, or back. A value that is too large for its external size is an
 * error. */
shoal_status sh_mpi_convert_external(sh_mpi_call *call, const sh_mpi_type *type, const sh_view *view, char *external,
                                     bool packing);

#endif

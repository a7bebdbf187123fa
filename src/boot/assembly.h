/* Under another launcher, makes a host table on each host and finds out which ranks are where. */
#ifndef SH_BOOT_ASSEMBLY_H
#define SH_BOOT_ASSEMBLY_H

#include "boot/launcher.h"

/* Every rank calls this, and waits for the others. It gets the host table's descriptor, its local rank there, and the
 * host of each rank (numbered in the order of their lowest ranks; null if there is one). The caller closes and frees
 * them. */
shoal_status sh_assemble(sh_launcher *launcher, int *descriptor, int *local_rank, int **hosts);

#endif

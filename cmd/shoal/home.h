/* Finds the other parts of an installation from where this executable lies, so that the tree can be moved. */
#ifndef SH_CMD_HOME_H
#define SH_CMD_HOME_H

/* The path of `part`, such as "lib/libshoal.so", under the installation's prefix. The caller frees it. */
char *sh_home_path(const char *part);

/* The same for the executable behind `shoal NAME`. */
char *sh_home_tool(const char *name);

#endif

shoal_add_tool(inspect shoal_core SOURCES main.c jobs.c)

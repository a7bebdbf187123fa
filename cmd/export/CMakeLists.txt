shoal_add_tool(export shoal_sim SOURCES main.c perfetto.c simgrid.c simgrid_collectives.c simgrid_survey.c)

shoal_add_tool(replay shoal_sim SOURCES main.c options.c summary.c)

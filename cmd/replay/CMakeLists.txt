# What the report is made from: the options, and the replays with their results.
add_library(shoal_replay_parts STATIC options.c player.c summary.c sweep.c)
target_include_directories(shoal_replay_parts PUBLIC ${PROJECT_SOURCE_DIR}/cmd)
find_library(CSV_LIBRARY csv REQUIRED)
target_link_libraries(shoal_replay_parts PUBLIC shoal_sim ${CSV_LIBRARY})

# All of `shoal replay` and `shoal report` but their main functions.
add_library(shoal_replay_command STATIC command.c)
target_link_libraries(shoal_replay_command PUBLIC shoal_report_parts)
set_target_properties(shoal_replay_parts shoal_replay_command
                      PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

shoal_add_tool(replay shoal_replay_command SOURCES main.c)

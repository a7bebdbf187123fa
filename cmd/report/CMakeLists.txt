file(GLOB page_parts CONFIGURE_DEPENDS page/*)
add_custom_command(OUTPUT template.c DEPENDS embed.cmake ${page_parts}
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/page -DOUTPUT=template.c
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(shoal_report_parts STATIC ${sources} template.c)
set_target_properties(shoal_report_parts PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(shoal_report_parts PUBLIC shoal_replay_parts)

shoal_add_tool(report shoal_replay_command SOURCES main.c)

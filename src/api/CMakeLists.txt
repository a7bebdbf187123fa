file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(shoal_api_objects OBJECT ${sources})
target_link_libraries(shoal_api_objects PRIVATE shoal_core)

set(symbols ${CMAKE_CURRENT_SOURCE_DIR}/shoal.map)
add_library(shoal SHARED $<TARGET_OBJECTS:shoal_api_objects>)
target_link_libraries(shoal PRIVATE shoal_core)
target_link_options(shoal PRIVATE LINKER:--version-script=${symbols})
set_target_properties(shoal PROPERTIES SOVERSION 1 LINK_DEPENDS ${symbols})

# It holds the core too, so that it links alone.
add_library(shoal_static STATIC $<TARGET_OBJECTS:shoal_api_objects> $<TARGET_PROPERTY:shoal_core,SOURCES>)
set_target_properties(shoal_static PROPERTIES OUTPUT_NAME shoal)

foreach(library shoal shoal_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()

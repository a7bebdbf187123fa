# The simulator. Only tools link it, so that applications need none of its libraries.
pkg_check_modules(SIM_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL expat>=2.4 zlib jansson)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(shoal_sim STATIC ${sources})
target_link_libraries(shoal_sim PUBLIC shoal_core PkgConfig::SIM_LIBRARIES m)

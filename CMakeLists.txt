cmake_minimum_required(VERSION 3.22)
project(Shoal VERSION 0.1.0 LANGUAGES C DESCRIPTION "Fast group communication that never hangs")

include(GNUInstallDirs)
include(cmake/Options.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src)

if(SHOAL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# What a builder may choose, and how all of Shoal's code is compiled.

option(SHOAL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SHOAL_INSTALL "Build every library and tool, and install them" ${PROJECT_IS_TOP_LEVEL})
option(SHOAL_WERROR "Treat warnings as errors" OFF)
set(SHOAL_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
# A parent project that names no kind of build still gets a fast library.
add_compile_options("$<$<CONFIG:>:-O2;-DNDEBUG>")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

# The build tree has the shape of an installed one, so the tests run what users run. The parts find each other by
# relative paths, so that shape (bin, include, lib, libexec) is the same on every system, and either tree may be moved.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(SHOAL_BIN ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE SHOAL_VERSION="${PROJECT_VERSION}")
# Fused multiply-add would make a result depend on the processor.
add_compile_options(-Wall -Wextra -Wconversion -ffp-contract=off -fno-plt -fno-semantic-interposition)
if(SHOAL_WERROR)
  add_compile_options(-Werror)
endif()
if(SHOAL_SANITIZE)
  # The sanitizers make code large, so -O2 would cost more to compile than the tests win back.
  add_compile_options(-O1 -g1 -fsanitize=${SHOAL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SHOAL_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)

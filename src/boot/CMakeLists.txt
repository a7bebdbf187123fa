# Only PMIx's header is needed here: the library is loaded by the jobs that use it.
option(SHOAL_PMIX "Join jobs through PMIx, where its header is found" ON)
if(SHOAL_PMIX)
  pkg_check_modules(PMIX pmix>=3)
endif()
if(SHOAL_PMIX AND PMIX_FOUND)
  target_compile_definitions(shoal_layer_boot PRIVATE SH_HAVE_PMIX)
  target_include_directories(shoal_layer_boot SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
endif()

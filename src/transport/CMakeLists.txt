# Only UCX's headers are needed here: the library is loaded by the jobs that use it.
option(SHOAL_UCX "Reach RDMA networks through UCX, where its headers are found" ON)
if(SHOAL_UCX)
  pkg_check_modules(UCX ucx>=1.10)
endif()
if(SHOAL_UCX AND UCX_FOUND)
  target_compile_definitions(shoal_layer_transport PRIVATE SH_HAVE_UCX)
  target_include_directories(shoal_layer_transport SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
endif()

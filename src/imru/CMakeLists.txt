# Part of libshoal, though it uses only what that exports, and base/.
shoal_add_layer(imru)
foreach(library shoal shoal_static)
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:shoal_layer_imru>)
endforeach()

# At -O2, gcc 12 leaves the loops that add arrays unvectorised.
set_source_files_properties(job.c PROPERTIES COMPILE_OPTIONS -O3)

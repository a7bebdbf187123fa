# shoal_add_layer(NAME): compiles every source under src/NAME into the object library shoal_layer_NAME.
function(shoal_add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.c)
  add_library(shoal_layer_${name} OBJECT ${sources})
  target_include_directories(shoal_layer_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
endfunction()

foreach(name exact fold layout)
  shoal_unit_test(${name} shoal_core)
endforeach()

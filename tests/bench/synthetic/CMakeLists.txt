foreach(name history operations recording)
  add_executable(synthetic_${name} ${name}.cc)
  target_link_libraries(synthetic_${name} PRIVATE perfd_fold)
  set_target_properties(synthetic_${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/bin)
endforeach()

add_executable(fleet_replay fleet_replay.cc)
target_link_libraries(fleet_replay PRIVATE cli_formats)
set_target_properties(fleet_replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/bin)

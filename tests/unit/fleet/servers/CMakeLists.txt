add_executable(write_recording write_recording.cc)
target_link_libraries(write_recording PRIVATE test_support)
set_target_properties(write_recording PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/bin)
add_dependencies(unit_tests write_recording perfd-ctl)

perfd_python_test(Fleet.Sql sql_test.py unit)
perfd_python_test(Fleet.Failures failures_test.py unit)
perfd_python_test(Fleet.Migration migration_test.py unit)
perfd_python_test(Fleet.Pyroscope pyroscope_test.py unit)

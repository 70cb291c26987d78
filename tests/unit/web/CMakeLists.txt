add_executable(page_fixture page_fixture.cc)
target_link_libraries(page_fixture PRIVATE perfd_proto)
set_target_properties(page_fixture PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/bin)
add_dependencies(unit_tests page_fixture perfd-ctl)

perfd_python_test(Page.InChromium page_test.py unit)

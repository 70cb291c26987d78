add_executable(page_fixture page_fixture.cc)
target_link_libraries(page_fixture PRIVATE perfd_proto)
set_target_properties(page_fixture PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/bin)
add_dependencies(unit_tests page_fixture perfd-ctl)

add_test(NAME Page.InChromium
  COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/page_test.py
    $<TARGET_FILE:perfd-ctl> $<TARGET_FILE:page_fixture>)
set_tests_properties(Page.InChromium PROPERTIES LABELS unit TIMEOUT 900 SKIP_RETURN_CODE 77
  ENVIRONMENT PYTHONPATH=${CMAKE_SOURCE_DIR}/tests/support)

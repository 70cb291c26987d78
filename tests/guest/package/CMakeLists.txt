perfd_guest_test(package_test SYSTEMD)
add_dependencies(package_test man_pages)

# The packages are made on the host, where it is quick, and checked there too.
add_test(NAME package_build COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/prepare ${CMAKE_BINARY_DIR}
  ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(package_build PROPERTIES LABELS guest FIXTURES_SETUP package TIMEOUT 900)
set_tests_properties(package_test.${PERFD_USUAL_KERNEL} PROPERTIES FIXTURES_REQUIRED package)

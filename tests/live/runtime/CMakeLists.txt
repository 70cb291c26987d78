perfd_test_program(layouts_test live daemon_runtime)
gtest_discover_tests(layouts_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  TEST_FILTER "-*PythonLayoutTest*" PROPERTIES LABELS live TIMEOUT 900)
gtest_discover_tests(layouts_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  TEST_FILTER "*PythonLayoutTest*" PROPERTIES LABELS pythons TIMEOUT 900)

add_dependencies(live_tests perfd perfd-ctl perfd-object)
perfd_python_test(Runtime.Python python_test.py live)
perfd_python_test(Runtime.PythonVersions python_versions_test.py pythons)
perfd_python_test(Runtime.Perl perl_test.py live)
perfd_python_test(Runtime.Jit jit_test.py live)

perfd_test_program(layouts_test live daemon_tasks)
add_dependencies(live_tests perfd perfd-ctl perfd-object)
foreach(group live newest matrix)
  gtest_discover_tests(layouts_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    TEST_FILTER "${group}/*" PROPERTIES LABELS ${group} TIMEOUT 900)
endforeach()

perfd_python_test(Runtime.Jit jit_test.py live)
perfd_python_test(Runtime.Contained contained_test.py live)
# Each script has a class for each version, and runs those of one group.
foreach(runtime Asyncio Go Java Node Perl Php Python Ruby)
  string(TOLOWER ${runtime} name)
  foreach(group live newest matrix)
    perfd_python_test(Runtime.${runtime}.${group} ${name}_test.py ${group} ${group})
  endforeach()
endforeach()

perfd_test(stacks_test unit test_stacks cli_symbolize)
add_dependencies(stacks_test perfd-object perfd-ctl)

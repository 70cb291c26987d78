perfd_test(stacks_test unit test_stacks)
add_dependencies(stacks_test perfd-object perfd-ctl)

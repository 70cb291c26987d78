perfd_test(replay_test unit daemon_batch test_stacks)
add_dependencies(replay_test perfd-object)

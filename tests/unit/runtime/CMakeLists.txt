perfd_test(runtime_test unit daemon_runtime)

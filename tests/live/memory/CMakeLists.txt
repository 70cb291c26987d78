add_dependencies(live_tests perfd perfd-ctl perfd-object workload_pages workload_containers)
perfd_python_test(Memory.Holders holders_test.py live)
perfd_python_test(Memory.Events events_test.py live)

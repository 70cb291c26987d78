add_dependencies(live_tests perfd perfd-ctl)
perfd_python_test(Fleet.Daemons daemons_test.py live)

perfd_test(layouts_test live daemon_runtime)

add_dependencies(live_tests perfd perfd-ctl perfd-object)
perfd_python_test(Runtime.Python python_test.py live)
perfd_python_test(Runtime.Perl perl_test.py live)
perfd_python_test(Runtime.Jit jit_test.py live)

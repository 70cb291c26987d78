perfd_test(base_test unit)

perfd_test(probes_test unit)

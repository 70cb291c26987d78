perfd_test(stream_test unit)

perfd_test(capture_test unit daemon_session)

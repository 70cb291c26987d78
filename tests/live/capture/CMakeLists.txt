perfd_test(capture_live_test live live_support)

perfd_guest_test(large_machine_test OPTIONS --cpus 64 --boot isolcpus=63 LIBRARIES live_support)

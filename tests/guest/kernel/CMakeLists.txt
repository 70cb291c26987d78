# Debian's two kernels hook the resume with a kprobe, and their structures differ.
perfd_guest_test(kernel_test KERNELS ${PERFD_KERNELS}
  LIBRARIES live_support daemon_capture daemon_runtime)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64) # which does not record who holds memory
  set_source_files_properties(memory_test.cc PROPERTIES HEADER_FILE_ONLY ON)
endif()

# Debian's two kernels hook the resume with a kprobe, and their structures differ.
perfd_guest_test(kernel_test KERNELS linux-image-amd64 linux-image-6.12-amd64
  LIBRARIES live_support daemon_capture daemon_runtime)

# `scripts/test kubernetes` makes this root, with the kubelet and the tarball beside it.
perfd_guest_python_test(Kubernetes node_test.py kubernetes
  OPTIONS --root ${CMAKE_CURRENT_BINARY_DIR}/root --memory 4G)

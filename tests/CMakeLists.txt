find_package(GTest REQUIRED)
include(GoogleTest)

foreach(group unit_tests live_tests guest_tests workloads)
  add_custom_target(${group})
endforeach()

perfd_all_folders()

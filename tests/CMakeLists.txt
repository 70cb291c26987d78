find_package(GTest QUIET)
if(NOT GTest_FOUND)
  message(STATUS "Leaving out the tests, which need GoogleTest; scripts/test installs it")
  return()
endif()
include(GoogleTest)

foreach(group unit_tests live_tests guest_tests workloads)
  add_custom_target(${group})
endforeach()

perfd_all_folders()

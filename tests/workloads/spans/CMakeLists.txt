set(marks -I${CMAKE_SOURCE_DIR}/packaging/include)
perfd_workload(operations.cc ${marks})
perfd_workload(faults.cc ${marks})
target_link_libraries(workload_faults PRIVATE sqlite3)

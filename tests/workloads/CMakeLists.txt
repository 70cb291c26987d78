# Each source file here is one program. One that needs other flags goes in a subfolder.
file(GLOB sources CONFIGURE_DEPENDS *.c *.cc)
foreach(source ${sources})
  perfd_workload(${source})
endforeach()
perfd_all_folders()

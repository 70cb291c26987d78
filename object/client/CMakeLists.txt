perfd_library(object_client object_protocol)
file(RELATIVE_PATH libexec ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR})
set_source_files_properties(helper_process.cc PROPERTIES COMPILE_DEFINITIONS
  "PERFD_LIBEXEC_FROM_BIN=\"${libexec}\"")

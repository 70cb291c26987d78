perfd_library(cli_symbolize perfd_proto object_client ${CMAKE_DL_LIBS})

perfd_library(cli_symbolize perfd_proto proto_object ${CMAKE_DL_LIBS})

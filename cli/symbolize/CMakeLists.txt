perfd_library(cli_symbolize cli_text object_client ${CMAKE_DL_LIBS})

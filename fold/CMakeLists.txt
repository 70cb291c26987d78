perfd_library(perfd_fold perfd_proto)

perfd_library(daemon_history perfd_fold absl::strings)

perfd_all_folders()

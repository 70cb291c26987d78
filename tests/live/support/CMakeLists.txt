perfd_library(live_support test_support cli_analysis)
target_compile_options(live_support PRIVATE $<$<CONFIG:Release>:-O1>)
add_dependencies(live_support perfd perfd-ctl perfd-object workloads)

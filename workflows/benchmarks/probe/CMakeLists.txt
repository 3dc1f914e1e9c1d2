add_executable(mote-probe coarse_solver.cpp main.cpp peak.cpp stages.cpp)
target_link_libraries(mote-probe PRIVATE mote_dataset mote_evaluation mote_simulator mote_solvers CLI11::CLI11 hwy::hwy)
target_include_directories(mote-probe PRIVATE .)
set_source_files_properties(peak.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # it includes itself, like the kernels
set_target_properties(mote-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(tools mote-probe)

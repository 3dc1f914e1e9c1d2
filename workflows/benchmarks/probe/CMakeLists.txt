add_executable(mote-probe coarse_solver.cpp main.cpp stages.cpp)
target_link_libraries(mote-probe PRIVATE mote_dataset mote_evaluation mote_simulator mote_solvers CLI11::CLI11)
set_target_properties(mote-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(tools mote-probe)

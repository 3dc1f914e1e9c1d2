# downstream/CMakeLists.txt builds the same two against an installation.
add_executable(openmm_program openmm_program.cpp)
target_link_libraries(openmm_program PRIVATE mote_openmm)
add_executable(falling_sand downstream/falling_sand.cpp)
target_link_libraries(falling_sand PRIVATE mote_api)
set_target_properties(openmm_program falling_sand PROPERTIES
  CXX_STANDARD 17 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(tools openmm_program)

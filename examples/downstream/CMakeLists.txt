# A project of your own that uses an installed mote:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && build/falling_sand
cmake_minimum_required(VERSION 3.18)
project(falling_sand LANGUAGES CXX)

find_package(mote 0.1 REQUIRED)

add_executable(falling_sand falling_sand.cpp)
target_link_libraries(falling_sand PRIVATE mote::mote)

add_executable(openmm_program ../openmm_program.cpp)
target_link_libraries(openmm_program PRIVATE mote::openmm)

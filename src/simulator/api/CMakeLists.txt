add_library(mote_api SHARED simulator.cpp setup.cpp)
target_include_directories(mote_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(mote_api INTERFACE cxx_std_17)
target_link_libraries(mote_api PRIVATE mote_simulator)
set_target_properties(mote_api PROPERTIES
  OUTPUT_NAME mote EXPORT_NAME mote SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
mote_hide_insides(mote_api)

mote_library(study
  SOURCES confidence.cpp ledger.cpp plan.cpp preflight.cpp process.cpp queue.cpp report.cpp resources.cpp results.cpp
          runner.cpp slurm.cpp study.cpp tables.cpp
  PUBLIC mote_config nlohmann_json::nlohmann_json
  PRIVATE mote_analysis mote_model mote_store Boost::headers)
# The work is done by the verbs, so nothing here is worth the time that optimising takes.
target_compile_options(mote_study PRIVATE -Og)

foreach(asset page.html charts.js)
  cmake_path(GET asset STEM name)
  string(TOUPPER ${name} name)
  file(READ report/${asset} STUDY_${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/${asset})
endforeach()
configure_file(report/assets.hpp.in ${PROJECT_BINARY_DIR}/src/generated/study_assets.hpp @ONLY)
target_include_directories(mote_study PRIVATE ${PROJECT_BINARY_DIR}/src/generated)

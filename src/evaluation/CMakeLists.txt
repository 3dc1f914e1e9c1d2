mote_library(evaluation
  SOURCES baseline.cpp chirality.cpp comparison.cpp conformations.cpp evaluation.cpp html.cpp lagrangebench.cpp
          measures.cpp plausibility.cpp playback.cpp report.cpp rigid_error.cpp sampling.cpp sampling_report.cpp
          statistics.cpp summary.cpp
  PUBLIC mote_geometry nlohmann_json::nlohmann_json
  PRIVATE Eigen3::Eigen)
mote_embed_assets(mote_evaluation report REPORT report_assets.hpp page.html sampling.html style.css charts.js player.js)

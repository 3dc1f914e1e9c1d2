mote_library(ingest
  SOURCES attribute_check.cpp attribute_table.cpp cast.cpp check.cpp clock.cpp folder.cpp glance.cpp import.cpp
          inputs.cpp jumps.cpp motion_check.cpp normals.cpp observation_builder.cpp options.cpp overview.cpp poses.cpp
          read_ahead.cpp reel.cpp rows.cpp run_walls.cpp runs.cpp scanned_body.cpp scene_builder.cpp scenery.cpp
          series.cpp series_reader.cpp shuffles.cpp side_output.cpp splits.cpp subfolders.cpp surroundings.cpp
          survey.cpp trajectory_builder.cpp triangles.cpp wall_mesh.cpp wall_reader.cpp wall_track.cpp
  PUBLIC mote_formats
  PRIVATE mote_kernels mote_observe mote_solvers Eigen3::Eigen HighFive::HighFive)

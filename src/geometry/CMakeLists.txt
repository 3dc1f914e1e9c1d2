mote_library(geometry
  SOURCES cell_list.cpp curve.cpp density.cpp distances.cpp kabsch.cpp pair_list.cpp periodic_search.cpp
          plane_lattice.cpp rigid_topology.cpp sampling.cpp swept_walls.cpp wall_contacts.cpp wall_resampling.cpp
          wall_tree.cpp walls.cpp
  PUBLIC mote_kernels
  PRIVATE hwy::hwy Eigen3::Eigen)
set_source_files_properties(cell_list.cpp density.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # like the kernels

mote_library(point_clouds IN point_clouds
  SOURCES hull.cpp points.cpp resampling.cpp rigid.cpp scan.cpp surface.cpp warp.cpp
  PUBLIC mote_geometry
  PRIVATE Eigen3::Eigen)

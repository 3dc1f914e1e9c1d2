mote_library(store
  SOURCES dataset.cpp dataset_writer.cpp hdf5.cpp hdf5_links.cpp molecule_group.cpp seal.cpp stored_trajectory.cpp
  PUBLIC mote_core
  PRIVATE mote_kernels HighFive::HighFive)

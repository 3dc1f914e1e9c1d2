target_sources(mote_formats PRIVATE
  amber_netcdf.cpp amber_restart.cpp amber_topology.cpp atoms.cpp binary_file.cpp dcd_reader.cpp frame_times.cpp gro.cpp
  h5md.cpp h5md_element.cpp indexed_run.cpp md_file.cpp mdtraj_hdf5.cpp mmcif.cpp model_run.cpp molecule_export.cpp
  molecule_frames.cpp netcdf.cpp openmm_state.cpp pdb.cpp structure_file.cpp trr_reader.cpp xtc.cpp xtc_reader.cpp
  xyz.cpp xyz_comment.cpp)

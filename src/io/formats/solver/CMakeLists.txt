target_sources(mote_formats PRIVATE
  bgeo.cpp cells.cpp collection.cpp collection_index.cpp column_vectors.cpp columns.cpp csv.cpp delimited.cpp
  dialect.cpp hdf5_particles.cpp heading.cpp lammps.cpp lammps_data.cpp lammps_geometry.cpp layout.cpp mercury.cpp
  mesh_file.cpp npy.cpp number_rows.cpp number_style.cpp obj.cpp ply.cpp row_gap.cpp side_files.cpp stl.cpp
  table_blocks.cpp vtk.cpp vtk_data.cpp vtk_legacy_outline.cpp vtk_xml_outline.cpp vtkhdf.cpp)

mote_library(formats
  SOURCES cloud_file.cpp dataset_source.cpp format.cpp frames.cpp input_stream.cpp npz.cpp npz_arrays.cpp plain_npz.cpp
          quantities.cpp units.cpp versions.cpp vtk_export.cpp vtk_series.cpp
  PUBLIC mote_store
  PRIVATE mote_kernels HighFive::HighFive gemmi::gemmi_cpp chemfiles nlohmann_json::nlohmann_json EXPAT::EXPAT
          ICU::uc ZLIB::ZLIB ${CRC32C_LIBRARY} ${ZIP_LIBRARY} ${ZSTD_LIBRARY} ${VTK_LIBRARIES})
add_subdirectory(learning)
add_subdirectory(molecular)
add_subdirectory(solver)
# Their enumerators have common words for names, and would reach the files compiled after them.
set_source_files_properties(learning/unpickle.cpp molecular/mmcif.cpp molecular/trr_reader.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# One library for each folder. tests/test_architecture.py holds the arrows between them.
function(mote_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  list(TRANSFORM ARG_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/src/${name}/)
  add_library(mote_${name} STATIC ${ARG_SOURCES})
  target_include_directories(mote_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(mote_${name} PUBLIC fmt::fmt ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# For a shared library: nothing of mote's insides may meet the symbols of what else a user's process has loaded.
function(mote_hide_insides target)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
endfunction()

mote_library(core
  SOURCES box.cpp error.cpp files.cpp hash.cpp images.cpp interrupt.cpp limits.cpp lock.cpp molecule.cpp parallel.cpp
          rollout.cpp scene.cpp shipped.cpp text.cpp topology.cpp
  PRIVATE OpenMP::OpenMP_CXX ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})

mote_library(config
  SOURCES document.cpp draft.cpp settings.cpp toml_tree.cpp
  PUBLIC mote_core
  PRIVATE tomlplusplus::tomlplusplus)

mote_library(kernels
  SOURCES attention.cpp bonded.cpp cell_list.cpp curve.cpp density.cpp impulses.cpp lattice.cpp matmul.cpp merge.cpp
          pairs.cpp periodic_search.cpp rowwise.cpp sampling.cpp walls.cpp
  PUBLIC mote_core
  PRIVATE hwy::hwy)
# The kernels keep vectors in arrays, which needs a size known when compiling. The x86 targets left out add nothing
# for float arithmetic.
target_compile_definitions(mote_kernels PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SCALAR|HWY_ALL_SVE|HWY_RVV|HWY_SSSE3|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)")
set_target_properties(mote_kernels PROPERTIES UNITY_BUILD OFF)  # its files include themselves, once for each target

mote_library(store
  SOURCES dataset.cpp dataset_writer.cpp hdf5.cpp molecule_group.cpp seal.cpp stored_trajectory.cpp
  PUBLIC mote_core
  PRIVATE mote_kernels HighFive::HighFive)

mote_library(observe
  SOURCES hull.cpp points.cpp resampling.cpp rigid.cpp scan.cpp sightings.cpp skin.cpp tracking.cpp warp.cpp
  PUBLIC mote_store mote_kernels
  PRIVATE mote_analysis Eigen3::Eigen)

mote_library(solvers
  SOURCES body_settings.cpp material.cpp material_settings.cpp meshing.cpp mpm.cpp scene_file.cpp script.cpp shape.cpp
          solid_settings.cpp sph.cpp sph_neighbours.cpp sph_walls.cpp surface_mesh.cpp vbd.cpp vbd_bending.cpp
          vbd_cloth.cpp vbd_contact.cpp vbd_obstacles.cpp vbd_proximity.cpp vbd_solid.cpp
  PUBLIC mote_config Eigen3::Eigen
  PRIVATE mote_kernels)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  # These checks keep each of Eigen's temporaries in memory, which makes the solvers' tests take hours.
  target_compile_options(mote_solvers PRIVATE
    -O2 -DEIGEN_NO_DEBUG -fno-sanitize-address-use-after-scope -fno-sanitize=null,alignment,object-size,pointer-overflow)
endif()

mote_library(dynamics
  SOURCES constraints.cpp forecast.cpp mechanics.cpp thermometer.cpp verlet.cpp
  PUBLIC mote_kernels Eigen3::Eigen)

mote_library(md
  SOURCES context.cpp physics.cpp platforms.cpp sampler.cpp simulation.cpp system.cpp system_check.cpp
          system_mechanics.cpp
  PUBLIC mote_dynamics mote_config
  PRIVATE OpenMM ${CMAKE_DL_LIBS})

mote_library(model
  SOURCES atom_features.cpp crowding.cpp features.cpp fit.cpp geometry.cpp jump.cpp long_step.cpp model.cpp
          model_file.cpp parameters.cpp projection.cpp safetensors.cpp spec.cpp spring_forces.cpp spring_net.cpp springs.cpp
  PUBLIC mote_dynamics
  PRIVATE nlohmann_json::nlohmann_json)

mote_library(infer
  SOURCES guarded_langevin.cpp learned_stepper.cpp native_network.cpp
  PUBLIC mote_model)

mote_library(analysis
  SOURCES baseline.cpp comparison.cpp conformations.cpp distances.cpp evaluation.cpp html.cpp lagrangebench.cpp
          measures.cpp plausibility.cpp playback.cpp report.cpp rigid_error.cpp sampling.cpp sampling_report.cpp
          statistics.cpp summary.cpp
  PUBLIC mote_kernels nlohmann_json::nlohmann_json
  PRIVATE Eigen3::Eigen)
# The reports' pages and scripts are compiled in, so that the tool needs no files beside it.
foreach(asset page.html sampling.html style.css charts.js player.js)
  cmake_path(GET asset STEM name)
  string(TOUPPER ${name} name)
  file(READ analysis/report/${asset} REPORT_${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS analysis/report/${asset})
endforeach()
configure_file(analysis/report/assets.hpp.in generated/report_assets.hpp @ONLY)
target_include_directories(mote_analysis PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_subdirectory(api)
add_subdirectory(study)

mote_library(formats
  SOURCES cloud_file.cpp dataset_source.cpp format.cpp frames.cpp input_stream.cpp npz.cpp npz_arrays.cpp plain_npz.cpp
          units.cpp versions.cpp vtk_export.cpp vtk_series.cpp
  PUBLIC mote_store
  PRIVATE mote_kernels HighFive::HighFive gemmi::gemmi_cpp chemfiles nlohmann_json::nlohmann_json EXPAT::EXPAT
          ZLIB::ZLIB ${CRC32C_LIBRARY} ${ZIP_LIBRARY} ${ZSTD_LIBRARY} ${VTK_LIBRARIES})
add_subdirectory(formats/learning)
add_subdirectory(formats/molecular)
add_subdirectory(formats/solver)
# Their enumerators have common words for names, and would reach the files compiled after them.
set_source_files_properties(formats/learning/unpickle.cpp formats/molecular/mmcif.cpp formats/molecular/trr_reader.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

mote_library(control
  SOURCES body.cpp coarse_sheet.cpp goal.cpp grip.cpp handles.cpp leg.cpp live_session.cpp planner.cpp protocol.cpp
          registration.cpp session.cpp steering.cpp sweep.cpp
  PUBLIC mote_kernels Threads::Threads
  PRIVATE mote_analysis Eigen3::Eigen nlohmann_json::nlohmann_json)

add_subdirectory(viewer)

mote_library(ingest
  SOURCES attribute_table.cpp cast.cpp check.cpp clock.cpp folder.cpp import.cpp inputs.cpp motion_check.cpp normals.cpp
          observation_builder.cpp options.cpp overview.cpp poses.cpp read_ahead.cpp reel.cpp rows.cpp run_walls.cpp
          runs.cpp scanned_body.cpp scene_builder.cpp series.cpp shuffles.cpp splits.cpp surroundings.cpp
          trajectory_builder.cpp wall_track.cpp
  PUBLIC mote_formats
  PRIVATE mote_kernels mote_observe mote_solvers Eigen3::Eigen HighFive::HighFive)

mote_library(design
  SOURCES candidate.cpp descent.cpp design.cpp goal.cpp refinement.cpp rollout_loss.cpp
          stride_gradient.cpp variables.cpp
  PUBLIC mote_model mote_solvers
  PRIVATE mote_analysis)

mote_library(learn
  SOURCES calibration.cpp checkpoint.cpp compute.cpp corrector.cpp episode.cpp estimates.cpp fine_tuning.cpp fused_operations.cpp
          fused_springs.cpp job.cpp jump_lessons.cpp jump_samples.cpp linear_fit.cpp network.cpp objective.cpp
          optimizer.cpp physical_terms.cpp plain_operations.cpp rollout_lessons.cpp sharing.cpp
          spring_fit.cpp stretches.cpp survey.cpp tensor_features.cpp tensor_springs.cpp torch_adjoint.cpp
          torch_stepper.cpp train.cpp training_data.cpp validation.cpp tensor_memory.cpp
  PUBLIC mote_recipe mote_store
  PRIVATE mote_analysis mote_observe mote_ranks torch Eigen3::Eigen nlohmann_json::nlohmann_json)
# Apart, so that a study can check training settings without LibTorch.
add_library(mote_recipe STATIC learn/recipe.cpp)
target_link_libraries(mote_recipe PUBLIC mote_model mote_config PRIVATE nlohmann_json::nlohmann_json)
# Apart, so that MPI's compiler flags reach no other file.
add_library(mote_ranks STATIC learn/ranks.cpp)
target_link_libraries(mote_ranks PRIVATE mote_core MPI::MPI_C)
# MPI's own search path would come before that of an installation, and CMake adds it after that anyway.
string(REGEX REPLACE "-Wl,-rpath(,| -Wl,)[^ ]+" "" mpi_options "${MPI_C_LINK_FLAGS}")
set_property(TARGET MPI::MPI_C PROPERTY INTERFACE_LINK_OPTIONS "SHELL:${mpi_options}")

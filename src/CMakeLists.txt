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

add_subdirectory(core)
add_subdirectory(config)

mote_library(kernels
  SOURCES attention.cpp bonded.cpp cell_list.cpp curve.cpp density.cpp impulses.cpp lattice.cpp matmul.cpp merge.cpp
          pairs.cpp periodic_search.cpp rigid_topology.cpp rowwise.cpp sampling.cpp walls.cpp
  PUBLIC mote_core
  PRIVATE hwy::hwy)
# The kernels keep vectors in arrays, which needs a size known when compiling. The x86 targets left out add nothing
# for float arithmetic.
target_compile_definitions(mote_kernels PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SCALAR|HWY_ALL_SVE|HWY_RVV|HWY_SSSE3|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)")
set_target_properties(mote_kernels PROPERTIES UNITY_BUILD OFF)  # its files include themselves, once for each target

add_subdirectory(store)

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
add_subdirectory(md)
add_subdirectory(model)

mote_library(infer
  SOURCES guarded_langevin.cpp learned_stepper.cpp native_network.cpp
  PUBLIC mote_model)

mote_library(analysis
  SOURCES baseline.cpp chirality.cpp comparison.cpp conformations.cpp distances.cpp evaluation.cpp html.cpp
          lagrangebench.cpp measures.cpp plausibility.cpp playback.cpp report.cpp rigid_error.cpp sampling.cpp
          sampling_report.cpp statistics.cpp summary.cpp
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
add_subdirectory(formats)

mote_library(control
  SOURCES body.cpp coarse_sheet.cpp goal.cpp grip.cpp handles.cpp leg.cpp live_session.cpp planner.cpp protocol.cpp
          registration.cpp session.cpp steering.cpp sweep.cpp
  PUBLIC mote_kernels Threads::Threads
  PRIVATE mote_analysis Eigen3::Eigen nlohmann_json::nlohmann_json)
add_subdirectory(viewer)
add_subdirectory(ingest)
add_subdirectory(design)
add_subdirectory(learn)

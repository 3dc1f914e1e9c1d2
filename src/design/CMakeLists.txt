mote_library(design
  SOURCES candidate.cpp descent.cpp design.cpp goal.cpp refinement.cpp rollout_loss.cpp
          stride_gradient.cpp variables.cpp
  PUBLIC mote_model mote_solvers
  PRIVATE mote_analysis)

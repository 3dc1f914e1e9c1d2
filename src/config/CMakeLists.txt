mote_library(config
  SOURCES document.cpp draft.cpp settings.cpp toml_tree.cpp
  PUBLIC mote_core
  PRIVATE tomlplusplus::tomlplusplus)

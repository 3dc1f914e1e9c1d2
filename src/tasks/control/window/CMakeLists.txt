# Found here, so that only mote-window loads a graphics library.
set(modules CommonDataModel InteractionStyle RenderingCore RenderingFreeType RenderingOpenGL2 RenderingUI)
set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)  # VTK's targets belong to the top folder, and must see what they link to
find_package(VTK REQUIRED COMPONENTS ${modules})
list(TRANSFORM modules PREPEND VTK::)

mote_library(viewer
  SOURCES mouse.cpp picture.cpp wall_tiles.cpp window.cpp
  PUBLIC mote_control
  PRIVATE ${modules})
vtk_module_autoinit(TARGETS mote_viewer MODULES ${modules})

add_library(rossi_conditions OBJECT
  blob.c conditions.c corrections.c geometry.c
  beamline.c channel_masks.c ecal.c field.c muon.c scifi.c ut.c ut_boards.c ut_sectors.c velo.c
  retina_shapes.c
  nominal/ecal.c nominal/muon.c nominal/scifi.c nominal/ut.c nominal/velo.c
)
target_link_libraries(rossi_conditions PUBLIC rossi_base PkgConfig::XXHASH)

# Nothing refers to a table's builder by name, so the objects must reach the final link themselves,
# through whichever libraries lie between.
target_sources(rossi_conditions INTERFACE $<TARGET_OBJECTS:rossi_conditions>)

target_sources(rossi_configuration PRIVATE
  editing.c graph.c mentions.c migrate.c parameters.c retrain.c scores.c)

file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${ROSSI_SHARE}/migrations SYMBOLIC)
install(DIRECTORY ./ DESTINATION share/rossi/migrations FILES_MATCHING PATTERN "*.yaml"
        PATTERN __pycache__ EXCLUDE)

# Moves what `cmake --install` gives to where Debian wants it.
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)

# The program still finds these under share/rossi.
file(MAKE_DIRECTORY ${usr}/lib/python3/dist-packages ${usr}/lib/rossi)
file(RENAME ${usr}/share/rossi/python/rossi ${usr}/lib/python3/dist-packages/rossi)
file(CREATE_LINK ../../../lib/python3/dist-packages/rossi ${usr}/share/rossi/python/rossi SYMBOLIC)
file(RENAME ${usr}/share/rossi/plugins ${usr}/lib/rossi/plugins)
file(CREATE_LINK ../../lib/rossi/plugins ${usr}/share/rossi/plugins SYMBOLIC)

file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
execute_process(COMMAND gzip -9n ${usr}/share/man/man1/rossi.1 COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE ${usr}/share/doc/rossi/LICENSE)
file(CREATE_LINK ../../common-licenses/Apache-2.0 ${usr}/share/doc/rossi/LICENSE SYMBOLIC)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/copyright DESTINATION ${usr}/share/doc/rossi)
file(MAKE_DIRECTORY ${CPACK_TEMPORARY_DIRECTORY}/etc/rossi)

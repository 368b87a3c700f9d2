# The prefix is site-packages/rossi. It becomes the Python package, with bin/rossi and share/rossi
# inside, so that the program finds its files wherever pip puts it. What other programs look for
# goes to the environment's own share/.
set(prefix ${CMAKE_INSTALL_PREFIX})
set(python ${prefix}/share/rossi/python)
file(COPY ${python}/rossi/ DESTINATION ${prefix})
file(REMOVE_RECURSE ${python}/rossi ${prefix}/lib)
configure_file(${CMAKE_CURRENT_LIST_DIR}/forward.py ${python}/rossi.py COPYONLY)

file(MAKE_DIRECTORY ${environment}/share)
foreach(folder man doc bash-completion zsh fish)
  file(RENAME ${prefix}/share/${folder} ${environment}/share/${folder})
endforeach()

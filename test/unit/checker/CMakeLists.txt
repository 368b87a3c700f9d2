rossi_unit_test(checker_rules SOURCES rules.c LIBRARIES rossi_checker)
rossi_unit_test(checker_peer SOURCES peer.c LIBRARIES rossi_checker PkgConfig::CODECS)

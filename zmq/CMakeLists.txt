add_library(rossi_zmq STATIC
  control.c ipc.c keys.c network.c receiver.c segment.c sender.c wire.c zmtp.c)
target_link_libraries(rossi_zmq PUBLIC rossi_base PkgConfig::JANSSON PkgConfig::ZMQ Threads::Threads)

# One line for each algorithm.

rossi_kernels(filters/all_events.c)
rossi_kernels(filters/and.c)
rossi_kernels(filters/not.c)
rossi_kernels(filters/or.c)

rossi_kernels(velo/decode.c)
rossi_kernels(velo/tracking.c)
rossi_kernels(velo/fit.c)
rossi_kernels(pv/vertices.c)
rossi_kernels(ut/decode.c)
rossi_kernels(scifi/decode.c scifi/seeding.c scifi/matching.c scifi/forward.c)

rossi_kernels(fit/pairs.c)
rossi_kernels(fit/tracks.c)
rossi_kernels(fit/triplets.c)
rossi_kernels(muon/decode.c muon/identify.c muon/stubs.c)
rossi_kernels(calo/decode.c calo/clusters.c calo/matching.c calo/electrons.c)
rossi_kernels(calo/photon_pairs.c calo/jets.c)
rossi_kernels(plume/decode.c)

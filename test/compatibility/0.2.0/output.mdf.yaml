config_id: 0x0ca98d7d
format: 1
algorithms:
- name: odin_fields
  type: odin_fields
  inputs: {}
  properties:
    orbit_period: 30
- name: velo_decode
  type: velo_decode
  inputs: {}
  properties:
    from_super_pixels: false
    max_words: 60000
- name: velo_tracking
  type: velo_tracking
  inputs:
    hits: velo_decode.hits
  properties:
    max_station_hits: 2000
    max_track_chance: 0.002
    max_prompt_turn: 0.05
    max_displaced_turn: 0.5
    min_displaced_z_mm: 50
    partners_per_hit: 3
    max_doublet_chance: 20
    max_seed_chance: 0.005
    max_skip_chance: 4
    max_hit_chance: 0.05
    hit_trials: 10
    gap_penalty: 10
    backward_penalty: 6
    steep_penalty: 10
    min_doublet_turn: 0.002
    min_doublet_length_mm: 4
    min_distance_mm: 0.03
    hit_error_mm: 0.012
    min_kink: 0.0002
    kink_per_slope: 0.004
    max_seed_kink: 0.01
    max_kink: 80
    kink_memory: 0.3
- name: velo_fit
  type: velo_fit
  inputs:
    hits: velo_decode.hits
    tracks: velo_tracking.tracks
  properties:
    hit_error_mm: 0.0125
    assumed_pt_mev: 400
- name: pv_finder
  type: pv_finder
  inputs:
    states: velo_fit.states
  properties:
    min_z_mm: -545
    max_z_mm: 300
    beam_width_mm: 0.04
    max_track_z_error_mm: 5
    max_chi2: 16
    min_peak_height: 0.5
    max_dip_height: 0.8
    min_tracks: 2.8
    decay_reach_mm: 15
    max_decay_tracks: 5.5
    iterations: 4
- name: all_events
  type: all_events
  inputs: {}
  properties: {}
- name: scifi_decode
  type: scifi_decode
  inputs: {}
  properties:
    max_hits: 60000
    v5_word_by_word: false
    v8_marked_as_v7: false
- name: ut_decode
  type: ut_decode
  inputs: {}
  properties:
    max_hits: 40000
    drop_long_runs: true
- name: scifi_seeding
  type: scifi_seeding
  inputs:
    hits: scifi_decode.hits
  properties:
    passes: 4
    min_p_mev: 1400
- name: scifi_matching
  type: scifi_matching
  inputs:
    velo_states: velo_fit.states
    seeds: scifi_seeding.seeds
  properties:
    path: {file: scifi_path.txt, hash: 0xa64d679b}
    matter: {file: long_track_matter.txt, hash: 0x5c220408}
    network: {file: long_track_network.txt, hash: 0xae2f142d}
    max_ghost_score: 0.85
    keep_candidates: false
- name: scifi_forward
  type: scifi_forward
  inputs:
    hits: scifi_decode.hits
    velo_states: velo_fit.states
    found: scifi_matching.tracks
    known: scifi_seeding.seeds
  properties:
    path: {file: scifi_path.txt, hash: 0xa64d679b}
    min_p_mev: 4000
    min_pt_mev: 300
    max_error_scale: 1.6
    window: 1.5
- name: scifi_matching_2
  type: scifi_matching
  inputs:
    velo_states: velo_fit.states
    seeds: scifi_forward.seeds
    found: scifi_matching.tracks
  properties:
    path: {file: scifi_path.txt, hash: 0xa64d679b}
    matter: {file: long_track_matter.txt, hash: 0x5c220408}
    network: {file: long_track_network.txt, hash: 0xae2f142d}
    max_ghost_score: 0.97
    keep_candidates: false
- name: ut_long_tracks
  type: ut_long_tracks
  inputs:
    hits: ut_decode.hits
    velo_states: velo_fit.states
    found: scifi_matching_2.tracks
  properties:
    path: {file: ut_path.txt, hash: 0x3fcfc2f3}
    network: {file: ut_long_network.txt, hash: 0x7e445ebe}
    blend: {file: ut_long_momentum.txt, hash: 0xffbd7564}
    max_ghost_score: 0.75
    max_score_without_ut: 0.7
    min_confirmed: 0.65
- name: track_fit
  type: track_fit
  inputs:
    velo_hits: velo_decode.hits
    velo_tracks: velo_tracking.tracks
    long_tracks: ut_long_tracks.tracks
    pvs: pv_finder.pvs
  properties:
    hit_error_mm: 0.0125
    foil_kick_mev: 2.1
    momentum_error: 0.006
    curvature_error: 4e-08
- name: t
  type: velo_tracking
  inputs:
    hits: velo_decode.hits
  properties:
    max_station_hits: 2000
    max_track_chance: 0.002
    max_prompt_turn: 0.05
    max_displaced_turn: 0.5
    min_displaced_z_mm: 50
    partners_per_hit: 3
    max_doublet_chance: 20
    max_seed_chance: 0.005
    max_skip_chance: 4
    max_hit_chance: 0.05
    hit_trials: 10
    gap_penalty: 10
    backward_penalty: 6
    steep_penalty: 10
    min_doublet_turn: 0.002
    min_doublet_length_mm: 4
    min_distance_mm: 0.03
    hit_error_mm: 0.05
    min_kink: 0.0002
    kink_per_slope: 0.004
    max_seed_kink: 0.01
    max_kink: 80
    kink_memory: 0.3
- name: colliding
  type: select
  inputs:
    rows: odin_fields.crossings
  properties: {}
  cuts:
  - beam1
  - beam2
  - sound
  - ~velo_open
- name: any_crossing
  type: select
  inputs:
    rows: odin_fields.crossings
  properties: {}
  cuts:
  - sound
  - ~velo_open
- name: luminosity_events
  type: select
  inputs:
    rows: odin_fields.crossings
  properties: {}
  cuts:
  - luminosity
- name: Hlt1ODIN1kHzLumi
  type: select
  inputs:
    rows: odin_fields.crossings
  properties: {}
  cuts:
  - luminosity
  - orbit_phase == 1
- name: Hlt1ODINCalib
  type: select
  inputs:
    rows: odin_fields.crossings
  properties: {}
  cuts:
  - trigger_type == 7
- name: Hlt1TAEPassthrough
  type: select
  inputs:
    rows: odin_fields.crossings
  properties: {}
  cuts:
  - time_alignment
- name: Hlt1NonZeroSuppress
  type: select
  inputs:
    rows: odin_fields.crossings
  properties: {}
  cuts:
  - non_zero_suppressed
- name: Hlt1ODINNoBias
  type: select
  inputs:
    rows: odin_fields.crossings
  properties: {}
  cuts:
  - no_bias
- name: Hlt1Passthrough
  type: select
  inputs:
    rows: odin_fields.crossings
  properties: {}
  cuts:
  - sound
- name: global_event_cut
  type: select
  inputs:
    rows: odin_fields.crossings
    sci_fi_hits: scifi_decode.hits
    velo_hits: velo_decode.hits
  properties:
    max_scifi_clusters: 20000
    max_velo_clusters: 35000
  cuts:
  - rows(sci_fi_hits) <= max_scifi_clusters
  - rows(velo_hits) <= max_velo_clusters
- name: Hlt1VeloMicroBias
  type: select
  inputs:
    rows: odin_fields.crossings
    velo_states: velo_fit.states
  properties:
    min_velo_tracks: 1
  cuts:
  - rows(velo_states) >= min_velo_tracks
  - ~velo_open
- name: Hlt1VeloMicroBiasVeloClosing
  type: select
  inputs:
    rows: odin_fields.crossings
    velo_states: velo_fit.states
  properties:
    min_velo_tracks: 1
  cuts:
  - rows(velo_states) >= min_velo_tracks
  - velo_open
- name: displaced_tracks
  type: select
  inputs:
    rows: track_fit.tracks
  properties:
    max_chi2_per_ndf: 10
    min_ip: 0.06
    min_pt: 200
  cuts:
  - ip > min_ip
  - pt > min_pt
  - chi2 / ndf < max_chi2_per_ndf
- name: events_or
  type: events_or
  inputs:
    first: colliding.selected
    second: luminosity_events.selected
  properties: {}
- name: beam_activity
  type: beam_activity
  events: any_crossing.selected
  inputs:
    states: velo_fit.states
  properties:
    max_distance_mm: 3
    max_z_mm: 3000
    centre_mm: 250
- name: displaced_pairs
  type: pair_vertices
  inputs:
    tracks: track_fit.tracks
    both: displaced_tracks.chosen
    pvs: pv_finder.pvs
  properties:
    max_doca_mm: 1
    opposite_charges: false
    prompt_ip_chi2: 16
    max_vertices: 50000
- name: muon_occupancy
  type: muon_occupancy
  events: luminosity_events.selected
  inputs: {}
  properties: {}
- name: plume_decode
  type: plume_decode
  events: luminosity_events.selected
  inputs: {}
  properties: {}
- name: downstream_tracking
  type: downstream_tracking
  events: colliding.selected
  inputs:
    ut_hits: ut_decode.hits
    scifi_hits: scifi_decode.hits
    seeds: scifi_seeding.seeds
    long_tracks: ut_long_tracks.tracks
    long_track_hits: ut_long_tracks.track_hits
  properties:
    path: {file: ut_path.txt, hash: 0x3fcfc2f3}
    network: {file: downstream_network.txt, hash: 0x5564b282}
    max_ghost_score: 0.8
    miss_mev_mm: 160000
    min_p_mev: 1500
    max_seed_chi2: 20
    x_sigmas: 2.6
    y_sigmas: 2.6
    max_shared_hits: 1
    keep_candidates: false
- name: downstream_fit
  type: downstream_fit
  events: colliding.selected
  inputs:
    downstream_tracks: downstream_tracking.tracks
    pvs: pv_finder.pvs
  properties:
    path: {file: ut_path.txt, hash: 0x3fcfc2f3}
    z_mm: 1300
- name: downstream_pairs
  type: pair_vertices
  events: colliding.selected
  inputs:
    tracks: downstream_fit.tracks
    pvs: pv_finder.pvs
  properties:
    max_doca_mm: 12
    opposite_charges: true
    prompt_ip_chi2: 0
    max_vertices: 50000
- name: downstream_decays
  type: downstream_decays
  events: colliding.selected
  inputs:
    downstream_tracks: downstream_tracking.tracks
    tracks: downstream_fit.tracks
    pairs: downstream_pairs.vertices
    pvs: pv_finder.pvs
  properties:
    path: {file: ut_path.txt, hash: 0x3fcfc2f3}
    signal: {file: downstream_signal.txt, hash: 0x32bb30f6}
    detachment: {file: downstream_detachment.txt, hash: 0xb9694492}
- name: beam1_alone
  type: select
  events: any_crossing.selected
  inputs:
    rows: odin_fields.crossings
  properties: {}
  cuts:
  - beam1
  - ~beam2
- name: pvs_in_cell
  type: select
  events: any_crossing.selected
  inputs:
    rows: pv_finder.pvs
  properties:
    max_z: -337.5
    min_z: -537.5
  cuts:
  - between(z, min_z, max_z)
- name: one_pv
  type: select
  events: colliding.selected
  inputs:
    rows: odin_fields.crossings
    primary_vertices: pv_finder.pvs
  properties: {}
  cuts:
  - rows(primary_vertices) == 1
- name: Hlt1SMOG2BENoBias
  type: select
  events: any_crossing.selected
  inputs:
    rows: odin_fields.crossings
  properties: {}
  cuts:
  - beam1
  - ~beam2
- name: velo_tracks_from_cell
  type: select
  events: any_crossing.selected
  inputs:
    rows: velo_fit.states
    velo_tracks: velo_tracking.tracks
  properties:
    max_z: -337.5
    min_n_hits: 12
    min_z: -537.5
  cuts:
  - between(z, min_z, max_z)
  - velo_tracks.n_hits >= min_n_hits
- name: Hlt1SMOG2PassThroughLowMult5
  type: select
  events: any_crossing.selected
  inputs:
    rows: odin_fields.crossings
    velo_states: velo_fit.states
  properties:
    max_velo_tracks: 6
    min_velo_tracks: 0
  cuts:
  - beam1
  - ~beam2
  - between(rows(velo_states), min_velo_tracks, max_velo_tracks)
- name: Hlt1BGIPseudoPVsNoBeam
  type: select
  events: any_crossing.selected
  inputs:
    rows: odin_fields.crossings
    beam_activity: beam_activity.activity
  properties:
    min_centre: 10
    min_downstream: 10
    min_upstream: 10
  cuts:
  - ~beam1
  - ~beam2
  - (beam_activity.upstream >= min_upstream) | (beam_activity.centre >= min_centre) | (beam_activity.downstream >= min_downstream)
- name: Hlt1BGIPseudoPVsBeamOne
  type: select
  events: any_crossing.selected
  inputs:
    rows: odin_fields.crossings
    beam_activity: beam_activity.activity
  properties:
    min_centre: 10
    min_downstream: 10
    min_upstream: 10
  cuts:
  - beam1
  - ~beam2
  - (beam_activity.upstream >= min_upstream) | (beam_activity.centre >= min_centre) | (beam_activity.downstream >= min_downstream)
- name: Hlt1BGIPseudoPVsBeamTwo
  type: select
  events: any_crossing.selected
  inputs:
    rows: odin_fields.crossings
    beam_activity: beam_activity.activity
  properties:
    min_centre: 10
    min_downstream: 10
    min_upstream: 10
  cuts:
  - ~beam1
  - beam2
  - (beam_activity.upstream >= min_upstream) | (beam_activity.centre >= min_centre) | (beam_activity.downstream >= min_downstream)
- name: Hlt1BGIPseudoPVsUpBeamBeam
  type: select
  events: any_crossing.selected
  inputs:
    rows: odin_fields.crossings
    beam_activity: beam_activity.activity
  properties:
    min_upstream: 10
  cuts:
  - beam1
  - beam2
  - beam_activity.upstream >= min_upstream
- name: Hlt1BGIPseudoPVsDownBeamBeam
  type: select
  events: any_crossing.selected
  inputs:
    rows: odin_fields.crossings
    beam_activity: beam_activity.activity
  properties:
    min_downstream: 10
  cuts:
  - beam1
  - beam2
  - beam_activity.downstream >= min_downstream
- name: Hlt1BGIPseudoPVsIRBeamBeam
  type: select
  events: any_crossing.selected
  inputs:
    rows: odin_fields.crossings
    beam_activity: beam_activity.activity
  properties:
    min_centre: 28
  cuts:
  - beam1
  - beam2
  - beam_activity.centre >= min_centre
- name: Hlt1SingleHighPtMuonNoMuID
  type: select
  events: colliding.selected
  inputs:
    rows: track_fit.tracks
  properties:
    max_chi2_per_ndf: 100
    min_p: 6000
    min_pt: 12500
    min_z: -330
  cuts:
  - pt > min_pt
  - p > min_p
  - chi2 / ndf < max_chi2_per_ndf
  - z > min_z
- name: Hlt1RICH1Alignment
  type: select
  events: colliding.selected
  inputs:
    rows: track_fit.tracks
  properties:
    max_abs_phi: 0.8
    max_abs_phi_2: 2.65
    max_chi2_per_ndf: 6
    max_eta: 2.04
    min_abs_phi: 0.5
    min_abs_phi_2: 2.3
    min_eta: 1.6
    min_p: 30000
    min_pt: 500
  cuts:
  - between(eta, min_eta, max_eta)
  - p > min_p
  - pt > min_pt
  - chi2 / ndf < max_chi2_per_ndf
  - between(abs(phi), min_abs_phi, max_abs_phi) | between(abs(phi), min_abs_phi_2, max_abs_phi_2)
- name: Hlt1RICH2Alignment
  type: select
  events: colliding.selected
  inputs:
    rows: track_fit.tracks
  properties:
    max_abs_phi: 0.65
    max_abs_phi_2: 2.59
    max_chi2_per_ndf: 2
    max_eta: 2.8
    min_abs_phi: 0.55
    min_abs_phi_2: 2.49
    min_eta: 2.65
    min_p: 60000
    min_pt: 500
  cuts:
  - between(eta, min_eta, max_eta)
  - p > min_p
  - pt > min_pt
  - chi2 / ndf < max_chi2_per_ndf
  - between(abs(phi), min_abs_phi, max_abs_phi) | between(abs(phi), min_abs_phi_2, max_abs_phi_2)
- name: Hlt1TrackMVA_tracks
  type: select
  events: colliding.selected
  inputs:
    rows: track_fit.tracks
  properties:
    max_chi2_per_ndf: 3
    max_ghost_score: 0.8
    min_pv_z: -330
  cuts:
  - chi2 / ndf < max_chi2_per_ndf
  - ghost_score < max_ghost_score
  - pv_z > min_pv_z
- name: Hlt1B2HH
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 10
    max_daughter_ghost_score: 0.5
    max_doca: 0.1
    max_mass: 6000
    min_daughter_ip_chi2: 9
    min_daughter_pt: 1200
    min_dira: 0.9999
    min_mass: 4700
    min_pv_z: -330
    min_z: -330
  cuts:
  - between(mass, min_mass, max_mass)
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - dira > min_dira
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[second].ghost_score < max_daughter_ghost_score
  - fitted_tracks[first].ghost_score < max_daughter_ghost_score
- name: Hlt1DisplacedPhi2KK
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 10
    max_daughter_ghost_score: 0.5
    max_doca: 0.1
    max_mass_offset: 12
    max_pion_mass: 500
    min_daughter_ip_chi2: 9
    min_fd_chi2: 10
    min_pt: 1500
    min_pv_z: -330
    min_z: -330
  cuts:
  - pt > min_pt
  - mass < max_pion_mass
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - abs(pair_mass(fitted_tracks[first].p, 493.677, fitted_tracks[second].p, 493.677, versine) - 1019.461) < max_mass_offset
  - fitted_tracks[second].ghost_score < max_daughter_ghost_score
  - fitted_tracks[first].ghost_score < max_daughter_ghost_score
  - fd_chi2 > min_fd_chi2
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
- name: Hlt1D2KPiAlignment
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 10
    max_doca: 0.1
    max_flight_eta: 5
    max_mass_offset: 60
    min_ctau: 0.14
    min_daughter_ip: 0.07
    min_daughter_p: 3000
    min_daughter_pt: 1000
    min_dira: 0.9995
    min_flight_eta: 2
    min_pt: 2000
    min_pv_z: -330
    min_z: -330
  cuts:
  - pt > min_pt
  - dira > min_dira
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - between(flight_eta, min_flight_eta, max_flight_eta)
  - 1864.84 * fd / p > min_ctau
  - pv_z > min_pv_z
  - z > min_z
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].ip > min_daughter_ip
  - fitted_tracks[first].ip > min_daughter_ip
  - (abs(pair_mass(fitted_tracks[first].p, 493.677, fitted_tracks[second].p, 139.57, versine) - 1864.84) < max_mass_offset) | (abs(pair_mass(fitted_tracks[first].p, 139.57, fitted_tracks[second].p, 493.677, versine) - 1864.84) < max_mass_offset)
- name: MyPairs
  type: select
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_doca: 0.2
    max_mass: 6000
    min_daughter_pt: 300
    min_pt: 1000
  cuts:
  - charge == 0
  - pt > min_pt
  - doca < max_doca
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - pair_mass(fitted_tracks[first].p, 493.677, fitted_tracks[second].p, 493.677, versine) < max_mass
- name: charm_pairs
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 20
    max_doca: 0.2
    max_flight_eta: 5
    min_ctau: 0.09
    min_daughter_ip: 0.09
    min_daughter_pt: 700
    min_flight_eta: 2
    min_pt: 2000
    min_pv_z: -330
    min_z: -330
  cuts:
  - pt > min_pt
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - between(flight_eta, min_flight_eta, max_flight_eta)
  - 1864.84 * fd / p > min_ctau
  - pv_z > min_pv_z
  - z > min_z
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].ip > min_daughter_ip
  - fitted_tracks[first].ip > min_daughter_ip
- name: Hlt1DownstreamKsToPiPi
  type: select
  events: colliding.selected
  inputs:
    rows: downstream_decays.vertices
    decay_scores: downstream_decays.scores
  properties:
    max_mass: 577.6
    min_detachment: 0.9
    min_mass: 417.6
    min_signal: 0.55
  cuts:
  - decay_scores.signal > min_signal
  - between(mass, min_mass, max_mass)
  - decay_scores.detachment > min_detachment
- name: Hlt1DownstreamPromptKsToPiPi
  type: select
  events: colliding.selected
  inputs:
    rows: downstream_decays.vertices
    decay_scores: downstream_decays.scores
  properties:
    max_mass: 577.6
    min_mass: 417.6
    min_signal: 0.55
  cuts:
  - decay_scores.signal > min_signal
  - between(mass, min_mass, max_mass)
- name: Hlt1DownstreamLambdaToPPi
  type: select
  events: colliding.selected
  inputs:
    rows: downstream_decays.vertices
    decay_scores: downstream_decays.scores
    fitted_tracks: downstream_fit.tracks
  properties:
    max_mass: 1140.7
    min_detachment: 0.9
    min_mass: 1090.7
    min_signal: 0.5
  cuts:
  - decay_scores.signal > min_signal
  - between(pair_mass(fitted_tracks[first].p, 938.272, fitted_tracks[second].p, 139.57, versine), min_mass, max_mass)
  - decay_scores.detachment > min_detachment
- name: Hlt1DownstreamPromptLambdaToPPi
  type: select
  events: colliding.selected
  inputs:
    rows: downstream_decays.vertices
    decay_scores: downstream_decays.scores
    fitted_tracks: downstream_fit.tracks
  properties:
    max_mass: 1140.7
    min_mass: 1090.7
    min_signal: 0.5
  cuts:
  - decay_scores.signal > min_signal
  - between(pair_mass(fitted_tracks[first].p, 938.272, fitted_tracks[second].p, 139.57, versine), min_mass, max_mass)
- name: two_track_pairs
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 20
    max_daughter_ghost_score: 0.8
    max_doca: 0.2
    max_flight_eta: 5
    min_corrected_mass: 1000
    min_daughter_ip_chi2: 4
    min_daughter_pt: 200
    min_flight_eta: 2
    min_pt: 1000
    min_pv_z: -330
    min_z: -330
  cuts:
  - pt > min_pt
  - doca < max_doca
  - chi2 < max_chi2
  - between(flight_eta, min_flight_eta, max_flight_eta)
  - corrected_mass > min_corrected_mass
  - pv_z > min_pv_z
  - z > min_z
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].ghost_score < max_daughter_ghost_score
  - fitted_tracks[first].ghost_score < max_daughter_ghost_score
- name: d0_from_dstar
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 20
    max_doca: 0.2
    max_ip: 0.06
    max_mass_offset: 100
    max_pion_mass: 2000
    min_daughter_pt: 250
    min_fd_chi2: 25
    min_pion_mass: 1000
    min_pt: 500
    min_pv_z: -330
    min_z: -330
  cuts:
  - between(mass, min_pion_mass, max_pion_mass)
  - charge == 0
  - doca < max_doca
  - fd_chi2 > min_fd_chi2
  - ip < max_ip
  - chi2 < max_chi2
  - pt > min_pt
  - pv_z > min_pv_z
  - z > min_z
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - (abs(pair_mass(fitted_tracks[first].p, 493.677, fitted_tracks[second].p, 139.57, versine) - 1864.84) < max_mass_offset) | (abs(pair_mass(fitted_tracks[first].p, 139.57, fitted_tracks[second].p, 493.677, versine) - 1864.84) < max_mass_offset)
- name: slow_pions
  type: select
  events: colliding.selected
  inputs:
    rows: track_fit.tracks
  properties:
    max_chi2_per_ndf: 10
    max_ip_chi2: 4
    min_pt: 150
  cuts:
  - ip_chi2 < max_ip_chi2
  - pt > min_pt
  - chi2 / ndf < max_chi2_per_ndf
- name: jpsi_probes
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 15
    max_daughter_ghost_score: 0.8
    max_doca: 0.1
    max_mass_offset: 150
    max_pion_mass: 3300
    min_daughter_ip_chi2: 9
    min_daughter_p: 3000
    min_dira: 0.999
    min_fd_chi2: 50
    min_pion_mass: 2900
    min_pt: 1000
    min_pv_z: -330
    min_z: -330
  cuts:
  - between(mass, min_pion_mass, max_pion_mass)
  - charge == 0
  - pt > min_pt
  - doca < max_doca
  - chi2 < max_chi2
  - fd_chi2 > min_fd_chi2
  - dira > min_dira
  - pv_z > min_pv_z
  - z > min_z
  - abs(pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine) - 3096.9) < max_mass_offset
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].ghost_score < max_daughter_ghost_score
  - fitted_tracks[first].ghost_score < max_daughter_ghost_score
- name: lambda_companions
  type: select
  events: colliding.selected
  inputs:
    rows: track_fit.tracks
  properties:
    max_chi2_per_ndf: 10
    min_ip_chi2: 12
    min_pt: 100
  cuts:
  - ip_chi2 > min_ip_chi2
  - pt > min_pt
  - chi2 / ndf < max_chi2_per_ndf
- name: events_and_4
  type: events_and
  inputs:
    first: any_crossing.selected
    second: pvs_in_cell.selected
  properties: {}
- name: events_or_2
  type: events_or
  inputs:
    first: events_or.selected
    second: events_and_4.selected
  properties: {}
- name: ecal_decode
  type: ecal_decode
  events: events_or_2.selected
  inputs: {}
  properties: {}
- name: ecal_clustering
  type: ecal_clustering
  events: colliding.selected
  inputs:
    digits: ecal_decode.digits
  properties:
    calibration: {file: ecal_calibration.txt, hash: 0x7332bee0}
    min_cell_adc: 20
    min_seed_density: 60
    neighbour_eighths: 1
    seed_distance: 1.5
    max_clusters: 1000
- name: events_and_5
  type: events_and
  inputs:
    first: any_crossing.selected
    second: beam1_alone.selected
  properties: {}
- name: Hlt1TrackMVA
  type: one_track_line
  events: colliding.selected
  inputs:
    tracks: track_fit.tracks
    among: Hlt1TrackMVA_tracks.chosen
  properties:
    alpha_mev: 0
    x0_mev: 2000
    min_ip_chi2: 7.4
- name: muon_decode
  type: muon_decode
  events: events_or_2.selected
  inputs: {}
  properties:
    max_hits: 30000
- name: events_or_3
  type: events_or
  inputs:
    first: colliding.selected
    second: events_and_4.selected
  properties: {}
- name: muon_id
  type: muon_id
  events: events_or_3.selected
  inputs:
    tracks: ut_long_tracks.tracks
    velo_states: velo_fit.states
    hits: muon_decode.hits
  properties:
    network: {file: muon_network.txt, hash: 0x1cfd17b4}
    min_p_mev: 2000
    three_stations_p_mev: 6000
    four_stations_p_mev: 10000
    max_hit_chi2: 25
    min_score: 0.05
- name: electron_id
  type: electron_id
  events: events_or_3.selected
  inputs:
    tracks: ut_long_tracks.tracks
    velo_states: velo_fit.states
    digits: ecal_decode.digits
  properties:
    network: {file: electron_network.txt, hash: 0x505cce6b}
    min_brem_et_mev: 75
    min_score: 0.65
- name: ecal_matching
  type: ecal_matching
  events: colliding.selected
  inputs:
    clusters: ecal_clustering.clusters
    tracks: ut_long_tracks.tracks
    velo_states: velo_fit.states
  properties:
    reach_cells: 0.5
    reach_mm: 30
- name: photon_pairs
  type: photon_pairs
  events: colliding.selected
  inputs:
    clusters: ecal_clustering.clusters
    matches: ecal_matching.matches
  properties:
    min_et_mev: 2800
    min_seed_share: 0.6
    min_mass_mev: 4200
    max_mass_mev: 21000
    max_pairs: 10000
- name: cone_jets
  type: cone_jets
  events: colliding.selected
  inputs:
    tracks: ut_long_tracks.tracks
    velo_states: velo_fit.states
    clusters: ecal_clustering.clusters
    matches: ecal_matching.matches
  properties:
    radius: 0.5
    min_seed_pt_mev: 1500
    min_pt_mev: 5000
    max_ghost_score: 0.5
    max_jets: 64
- name: events_and_6
  type: events_and
  inputs:
    first: colliding.selected
    second: one_pv.selected
  properties: {}
- name: photon_pairs_2
  type: photon_pairs
  events: events_and_6.selected
  inputs:
    clusters: ecal_clustering.clusters
    matches: ecal_matching.matches
  properties:
    min_et_mev: 400
    min_seed_share: 0.7
    min_mass_mev: 0
    max_mass_mev: 500
    max_pairs: 10000
- name: ecal_sums
  type: ecal_sums
  events: luminosity_events.selected
  inputs:
    digits: ecal_decode.digits
  properties: {}
- name: muon_stubs
  type: muon_stubs
  events: luminosity_events.selected
  inputs:
    hits: muon_decode.hits
  properties:
    scattering_mm: 20
    max_hit_chi2: 12
    max_chi2: 4
- name: luminosity_counters
  type: luminosity_counters
  events: luminosity_events.selected
  inputs:
    velo_states: velo_fit.states
    pvs: pv_finder.pvs
    scifi_hits: scifi_decode.hits
    quiet: global_event_cut.selected
    ecal: ecal_sums.sums
    muon: muon_occupancy.occupancy
    muon_stubs: muon_stubs.stubs
    plume: plume_decode.channels
  properties:
    max_radius_mm: 3
    max_abs_z_mm: 300
- name: two_track_classifier
  type: two_track_classifier
  events: colliding.selected
  inputs:
    pairs: displaced_pairs.vertices
    among: two_track_pairs.chosen
    tracks: track_fit.tracks
  properties:
    network: {file: two_track.txt, hash: 0x9b1288ea}
- name: dstars
  type: triplet_vertices
  events: colliding.selected
  inputs:
    pairs: displaced_pairs.vertices
    chosen_pairs: d0_from_dstar.chosen
    tracks: track_fit.tracks
    chosen_tracks: slow_pions.chosen
    pvs: pv_finder.pvs
  properties:
    pair_flies: true
    max_doca_mm: 0.2
    max_vertices: 50000
- name: events_and
  type: events_and
  inputs:
    first: colliding.selected
    second: Hlt1TrackMVA.selected
  properties: {}
- name: Hlt1SingleHighEtCluster
  type: select
  events: colliding.selected
  inputs:
    rows: ecal_clustering.clusters
  properties:
    min_et: 20000
    min_seed_share: 0.5
  cuts:
  - et > min_et
  - seed_share > min_seed_share
- name: Hlt1BeamGas
  type: select
  events: events_and_5.selected
  inputs:
    rows: velo_fit.states
    velo_tracks: velo_tracking.tracks
  properties:
    max_z: -300
    min_n_hits: 12
    min_z: -550
  cuts:
  - between(z, min_z, max_z)
  - velo_tracks.n_hits >= min_n_hits
- name: Hlt1SMOG2MinimumBias
  type: select
  events: any_crossing.selected
  inputs:
    rows: velo_fit.states
    velo_tracks_from_cell: velo_tracks_from_cell.chosen
  properties: {}
  cuts:
  - velo_tracks_from_cell.chosen
- name: Hlt1SMOG2SingleTrackVeryHighPt
  type: select
  events: events_and_4.selected
  inputs:
    rows: track_fit.tracks
  properties:
    max_chi2_per_ndf: 4.5
    max_ghost_score: 0.3
    max_pv_z: -337.5
    min_p: 5000
    min_pt: 5000
    min_pv_z: -537.5
  cuts:
  - between(pv_z, min_pv_z, max_pv_z)
  - p > min_p
  - chi2 / ndf < max_chi2_per_ndf
  - ghost_score < max_ghost_score
  - pt > min_pt
- name: Hlt1SMOG2SingleTrackHighPt
  type: select
  events: events_and_4.selected
  inputs:
    rows: track_fit.tracks
  properties:
    max_chi2_per_ndf: 4.5
    max_ghost_score: 0.3
    max_pv_z: -337.5
    min_p: 5000
    min_pt: 3000
    min_pv_z: -537.5
  cuts:
  - between(pv_z, min_pv_z, max_pv_z)
  - p > min_p
  - chi2 / ndf < max_chi2_per_ndf
  - ghost_score < max_ghost_score
  - pt > min_pt
- name: Hlt1SingleHighPtMuon
  type: select
  events: colliding.selected
  inputs:
    rows: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2_per_ndf: 100
    min_p: 6000
    min_pt: 12500
    min_z: -330
  cuts:
  - pt > min_pt
  - p > min_p
  - chi2 / ndf < max_chi2_per_ndf
  - z > min_z
  - muon_ids.is_muon
- name: Hlt1LowPtMuon
  type: select
  events: colliding.selected
  inputs:
    rows: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    min_ip_chi2: 7.4
    min_muon_score: 0.6
    min_pt: 500
    min_pv_z: -330
  cuts:
  - muon_ids.is_muon
  - muon_ids.score > min_muon_score
  - pt > min_pt
  - ip_chi2 > min_ip_chi2
  - pv_z > min_pv_z
- name: Hlt1SingleHighPtElectron
  type: select
  events: colliding.selected
  inputs:
    rows: track_fit.tracks
    electron_ids: electron_id.ids
  properties:
    max_chi2_per_ndf: 100
    min_corrected_pt: 12500
    min_z: -330
  cuts:
  - electron_ids.corrected_pt > min_corrected_pt
  - electron_ids.is_electron
  - chi2 / ndf < max_chi2_per_ndf
  - z > min_z
- name: Hlt1DiPhotonHighMass
  type: select
  events: colliding.selected
  inputs:
    rows: photon_pairs.pairs
  properties:
    min_pt: 3000
    min_sum_et: 6000
  cuts:
  - et[0] + et[1] > min_sum_et
  - pt > min_pt
- name: Hlt1ConeJet15GeV
  type: select
  events: colliding.selected
  inputs:
    rows: cone_jets.jets
  properties:
    min_pt: 15000
  cuts:
  - pt > min_pt
- name: Hlt1ConeJet30GeV
  type: select
  events: colliding.selected
  inputs:
    rows: cone_jets.jets
  properties:
    min_pt: 30000
  cuts:
  - pt > min_pt
- name: Hlt1ConeJet50GeV
  type: select
  events: colliding.selected
  inputs:
    rows: cone_jets.jets
  properties:
    min_pt: 50000
  cuts:
  - pt > min_pt
- name: Hlt1ConeJet100GeV
  type: select
  events: colliding.selected
  inputs:
    rows: cone_jets.jets
  properties:
    min_pt: 100000
  cuts:
  - pt > min_pt
- name: Hlt1Pi02GammaGammaInner
  type: select
  events: events_and_6.selected
  inputs:
    rows: photon_pairs_2.pairs
  properties:
    pt_per_eta: 200
  cuts:
  - pt > pt_per_eta * (10 - eta)
  - min(regions[0], regions[1]) == 2
  - max(regions[0], regions[1]) == 2
- name: Hlt1Pi02GammaGammaMiddleInnerMixed
  type: select
  events: events_and_6.selected
  inputs:
    rows: photon_pairs_2.pairs
  properties:
    pt_per_eta: 200
  cuts:
  - pt > pt_per_eta * (10 - eta)
  - min(regions[0], regions[1]) == 1
  - max(regions[0], regions[1]) == 2
- name: Hlt1Pi02GammaGammaMiddle
  type: select
  events: events_and_6.selected
  inputs:
    rows: photon_pairs_2.pairs
  properties:
    pt_per_eta: 200
  cuts:
  - pt > pt_per_eta * (10 - eta)
  - min(regions[0], regions[1]) == 1
  - max(regions[0], regions[1]) == 1
- name: Hlt1Pi02GammaGammaMiddleOuterMixed
  type: select
  events: events_and_6.selected
  inputs:
    rows: photon_pairs_2.pairs
  properties:
    pt_per_eta: 200
  cuts:
  - pt > pt_per_eta * (10 - eta)
  - min(regions[0], regions[1]) == 0
  - max(regions[0], regions[1]) == 1
- name: Hlt1Pi02GammaGammaOuter
  type: select
  events: events_and_6.selected
  inputs:
    rows: photon_pairs_2.pairs
  properties:
    pt_per_eta: 200
  cuts:
  - pt > pt_per_eta * (10 - eta)
  - min(regions[0], regions[1]) == 0
  - max(regions[0], regions[1]) == 0
- name: Hlt1SMOG2D2Kpi
  type: select
  events: events_and_4.selected
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 20
    max_daughter_chi2_per_ndf: 7.5
    max_daughter_ghost_score: 0.3
    max_doca: 0.2
    max_flight_eta: 6
    max_mass_offset: 100
    max_pv_z: -337.5
    max_z: -337.5
    min_daughter_ip_chi2: 7
    min_daughter_p: 3000
    min_daughter_pt: 500
    min_fd_chi2: 25
    min_flight_eta: 2
    min_leading_pt: 800
    min_pv_z: -537.5
    min_z: -537.5
  cuts:
  - between(z, min_z, max_z)
  - between(pv_z, min_pv_z, max_pv_z)
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - fd_chi2 > min_fd_chi2
  - between(flight_eta, min_flight_eta, max_flight_eta)
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].chi2 / fitted_tracks[second].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[first].chi2 / fitted_tracks[first].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[second].ghost_score < max_daughter_ghost_score
  - fitted_tracks[first].ghost_score < max_daughter_ghost_score
  - (fitted_tracks[first].pt > min_leading_pt) | (fitted_tracks[second].pt > min_leading_pt)
  - (abs(pair_mass(fitted_tracks[first].p, 493.677, fitted_tracks[second].p, 139.57, versine) - 1864.84) < max_mass_offset) | (abs(pair_mass(fitted_tracks[first].p, 139.57, fitted_tracks[second].p, 493.677, versine) - 1864.84) < max_mass_offset)
- name: Hlt1SMOG22BodyGeneric
  type: select
  events: events_and_4.selected
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 20
    max_daughter_chi2_per_ndf: 7.5
    max_daughter_ghost_score: 0.3
    max_doca: 0.2
    max_flight_eta: 6
    max_pv_z: -337.5
    max_z: -337.5
    min_daughter_ip_chi2: 7
    min_daughter_p: 3000
    min_daughter_pt: 500
    min_fd_chi2: 25
    min_flight_eta: 2
    min_leading_pt: 800
    min_pv_z: -537.5
    min_z: -537.5
  cuts:
  - between(z, min_z, max_z)
  - between(pv_z, min_pv_z, max_pv_z)
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - fd_chi2 > min_fd_chi2
  - between(flight_eta, min_flight_eta, max_flight_eta)
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].chi2 / fitted_tracks[second].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[first].chi2 / fitted_tracks[first].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[second].ghost_score < max_daughter_ghost_score
  - fitted_tracks[first].ghost_score < max_daughter_ghost_score
  - (fitted_tracks[first].pt > min_leading_pt) | (fitted_tracks[second].pt > min_leading_pt)
- name: Hlt1SMOG2SingleMuon
  type: select
  events: events_and_4.selected
  inputs:
    rows: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_muon_chi2: 1.8
    max_pv_z: -337.5
    min_p: 5000
    min_pt: 1250
    min_pv_z: -537.5
  cuts:
  - between(pv_z, min_pv_z, max_pv_z)
  - muon_ids.is_muon
  - pt > min_pt
  - p > min_p
  - muon_ids.chi2 < max_muon_chi2
- name: Hlt1ODINLumi
  type: select
  events: luminosity_events.selected
  inputs:
    rows: luminosity_counters.counters
  properties: {}
  cuts: []
- name: Hlt1D2KPi
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    charm_pairs: charm_pairs.chosen
    fitted_tracks: track_fit.tracks
  properties:
    max_mass_offset: 100
  cuts:
  - charm_pairs.chosen
  - (abs(pair_mass(fitted_tracks[first].p, 493.677, fitted_tracks[second].p, 139.57, versine) - 1864.84) < max_mass_offset) | (abs(pair_mass(fitted_tracks[first].p, 139.57, fitted_tracks[second].p, 493.677, versine) - 1864.84) < max_mass_offset)
- name: Hlt1D2KK
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    charm_pairs: charm_pairs.chosen
    fitted_tracks: track_fit.tracks
  properties:
    max_mass_offset: 100
  cuts:
  - charm_pairs.chosen
  - abs(pair_mass(fitted_tracks[first].p, 493.677, fitted_tracks[second].p, 493.677, versine) - 1864.84) < max_mass_offset
- name: Hlt1D2PiPi
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    charm_pairs: charm_pairs.chosen
  properties:
    max_mass_offset: 100
  cuts:
  - charm_pairs.chosen
  - abs(mass - 1864.84) < max_mass_offset
- name: prompt_tracks
  type: select
  events: events_or_3.selected
  inputs:
    rows: track_fit.tracks
  properties:
    max_chi2_per_ndf: 10
    min_pt: 700
  cuts:
  - pt > min_pt
  - chi2 / ndf < max_chi2_per_ndf
- name: leading_prompt_tracks
  type: select
  events: events_or_3.selected
  inputs:
    rows: track_fit.tracks
  properties:
    min_pt: 1100
  cuts:
  - pt > min_pt
- name: v0_tracks
  type: select
  events: events_or_3.selected
  inputs:
    rows: track_fit.tracks
  properties:
    max_chi2_per_ndf: 10
    min_ip: 0.08
    min_ip_chi2: 12
    min_pt: 80
  cuts:
  - ip_chi2 > min_ip_chi2
  - ip > min_ip
  - pt > min_pt
  - chi2 / ndf < max_chi2_per_ndf
- name: leading_v0_tracks
  type: select
  events: events_or_3.selected
  inputs:
    rows: track_fit.tracks
  properties:
    min_ip: 0.2
    min_ip_chi2: 32
    min_pt: 450
  cuts:
  - ip_chi2 > min_ip_chi2
  - ip > min_ip
  - pt > min_pt
- name: Hlt1TrackMuonMVA_tracks
  type: select
  events: colliding.selected
  inputs:
    rows: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2_per_ndf: 100
    min_muon_score: 0.6
    min_pv_z: -330
  cuts:
  - muon_ids.is_muon
  - muon_ids.score > min_muon_score
  - chi2 / ndf < max_chi2_per_ndf
  - pv_z > min_pv_z
- name: Hlt1TrackElectronMVA_tracks
  type: select
  events: colliding.selected
  inputs:
    rows: track_fit.tracks
    electron_ids: electron_id.ids
  properties:
    max_chi2_per_ndf: 3
    min_electron_score: 0.7
    min_pv_z: -330
  cuts:
  - electron_ids.score > min_electron_score
  - chi2 / ndf < max_chi2_per_ndf
  - pv_z > min_pv_z
- name: Hlt1TwoTrackMVA
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    pair_scores: two_track_classifier.scores
    two_track_pairs: two_track_pairs.chosen
  properties:
    min_score: 0.8
  cuts:
  - two_track_pairs.chosen
  - pair_scores.score > min_score
- name: Hlt1Dst2D0Pi
  type: select
  events: colliding.selected
  inputs:
    rows: dstars.vertices
    fitted_tracks: track_fit.tracks
    vertices: displaced_pairs.vertices
  properties:
    max_mass_difference: 160
  cuts:
  - pair_mass(vertices[first].p, 1864.84, fitted_tracks[second].p, 139.57, versine) - 1864.84 < max_mass_difference
  - vertices[first].pv == fitted_tracks[second].pv
- name: Hlt1DetJpsiToMuMuPosTagLine
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
    jpsi_probes: jpsi_probes.chosen
    muon_ids: muon_id.ids
  properties:
    min_first_muon_score: 0.6
    min_first_pt: 1200
    min_first_pt_2: 200
    min_second_muon_score: 0.6
    min_second_pt: 200
    min_second_pt_2: 1200
  cuts:
  - jpsi_probes.chosen
  - muon_ids[first].is_muon & (fitted_tracks[first].charge == 1) & ((muon_ids[first].score > min_first_muon_score) & (fitted_tracks[first].pt > min_first_pt)) & (fitted_tracks[second].pt > min_second_pt) | muon_ids[second].is_muon & (fitted_tracks[second].charge == 1) & ((muon_ids[second].score > min_second_muon_score) & (fitted_tracks[second].pt > min_second_pt_2)) & (fitted_tracks[first].pt > min_first_pt_2)
- name: Hlt1DetJpsiToMuMuNegTagLine
  type: select
  events: colliding.selected
  inputs:
    rows: displaced_pairs.vertices
    fitted_tracks: track_fit.tracks
    jpsi_probes: jpsi_probes.chosen
    muon_ids: muon_id.ids
  properties:
    min_first_muon_score: 0.6
    min_first_pt: 1200
    min_first_pt_2: 200
    min_second_muon_score: 0.6
    min_second_pt: 200
    min_second_pt_2: 1200
  cuts:
  - jpsi_probes.chosen
  - muon_ids[first].is_muon & (fitted_tracks[first].charge == -1) & ((muon_ids[first].score > min_first_muon_score) & (fitted_tracks[first].pt > min_first_pt)) & (fitted_tracks[second].pt > min_second_pt) | muon_ids[second].is_muon & (fitted_tracks[second].charge == -1) & ((muon_ids[second].score > min_second_muon_score) & (fitted_tracks[second].pt > min_second_pt_2)) & (fitted_tracks[first].pt > min_first_pt_2)
- name: leptons
  type: select
  events: events_or_3.selected
  inputs:
    rows: track_fit.tracks
    electron_ids: electron_id.ids
    muon_ids: muon_id.ids
  properties:
    max_chi2_per_ndf: 10
    min_electron_corrected_pt: 200
  cuts:
  - muon_ids.is_muon | electron_ids.is_electron & (electron_ids.corrected_pt > min_electron_corrected_pt)
  - chi2 / ndf < max_chi2_per_ndf
- name: prompt_pairs
  type: pair_vertices
  events: events_or_3.selected
  inputs:
    tracks: track_fit.tracks
    both: prompt_tracks.chosen
    one: leading_prompt_tracks.chosen
    pvs: pv_finder.pvs
  properties:
    max_doca_mm: 0.1
    opposite_charges: true
    prompt_ip_chi2: 16
    max_vertices: 50000
- name: v0_pairs
  type: pair_vertices
  events: events_or_3.selected
  inputs:
    tracks: track_fit.tracks
    both: v0_tracks.chosen
    one: leading_v0_tracks.chosen
    pvs: pv_finder.pvs
  properties:
    max_doca_mm: 0.5
    opposite_charges: true
    prompt_ip_chi2: 16
    max_vertices: 50000
- name: Hlt1TrackMuonMVA
  type: one_track_line
  events: colliding.selected
  inputs:
    tracks: track_fit.tracks
    among: Hlt1TrackMuonMVA_tracks.chosen
  properties:
    alpha_mev: -1120
    x0_mev: 2000
    min_ip_chi2: 7.4
- name: Hlt1TrackElectronMVA
  type: one_track_line
  events: colliding.selected
  inputs:
    tracks: track_fit.tracks
    among: Hlt1TrackElectronMVA_tracks.chosen
    electrons: electron_id.ids
  properties:
    alpha_mev: 1320
    x0_mev: 1000
    min_ip_chi2: 3
- name: lepton_pairs
  type: pair_vertices
  events: events_or_3.selected
  inputs:
    tracks: track_fit.tracks
    both: leptons.chosen
    pvs: pv_finder.pvs
  properties:
    max_doca_mm: 1
    opposite_charges: false
    prompt_ip_chi2: 0
    max_vertices: 50000
- name: events_and_2
  type: events_and
  inputs:
    first: colliding.selected
    second: Hlt1TrackMuonMVA.selected
  properties: {}
- name: events_and_3
  type: events_and
  inputs:
    first: colliding.selected
    second: Hlt1TrackElectronMVA.selected
  properties: {}
- name: Hlt1DiProtonHighMass
  type: select
  events: colliding.selected
  inputs:
    rows: prompt_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 10
    max_daughter_ghost_score: 0.5
    max_doca: 0.1
    max_mass: 12500
    min_daughter_p: 25000
    min_daughter_pt: 3000
    min_leading_pt: 5000
    min_mass: 8500
    min_pt: 6000
    min_pv_z: -330
    min_z: -330
  cuts:
  - pt > min_pt
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - (fitted_tracks[first].pt > min_leading_pt) | (fitted_tracks[second].pt > min_leading_pt)
  - fitted_tracks[second].ghost_score < max_daughter_ghost_score
  - fitted_tracks[first].ghost_score < max_daughter_ghost_score
  - between(pair_mass(fitted_tracks[first].p, 938.272, fitted_tracks[second].p, 938.272, versine), min_mass, max_mass)
- name: Hlt1HighPtPhi2KK
  type: select
  events: colliding.selected
  inputs:
    rows: prompt_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 10
    max_daughter_ghost_score: 0.5
    max_doca: 0.1
    max_mass_offset: 12
    max_pion_mass: 500
    min_pt: 4500
    min_pv_z: -330
    min_z: -330
  cuts:
  - pt > min_pt
  - mass < max_pion_mass
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - abs(pair_mass(fitted_tracks[first].p, 493.677, fitted_tracks[second].p, 493.677, versine) - 1019.461) < max_mass_offset
  - fitted_tracks[second].ghost_score < max_daughter_ghost_score
  - fitted_tracks[first].ghost_score < max_daughter_ghost_score
- name: Hlt1KsToPiPi
  type: select
  events: colliding.selected
  inputs:
    rows: v0_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 10
    max_ip: 0.3
    max_mass: 600
    min_daughter_ip_chi2: 100
    min_mass: 400
    min_pv_z: -330
    min_z: -330
  cuts:
  - between(mass, min_mass, max_mass)
  - ip < max_ip
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
- name: Hlt1SMOG22BodyGenericPrompt
  type: select
  events: events_and_4.selected
  inputs:
    rows: prompt_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 15
    max_daughter_chi2_per_ndf: 7.5
    max_daughter_ghost_score: 0.3
    max_z: -337.5
    min_daughter_p: 3000
    min_z: -537.5
  cuts:
  - between(z, min_z, max_z)
  - chi2 < max_chi2
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].chi2 / fitted_tracks[second].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[first].chi2 / fitted_tracks[first].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[second].ghost_score < max_daughter_ghost_score
  - fitted_tracks[first].ghost_score < max_daughter_ghost_score
- name: Hlt1SMOG2etacTopp
  type: select
  events: events_and_4.selected
  inputs:
    rows: prompt_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 15
    max_daughter_chi2_per_ndf: 7.5
    max_daughter_ghost_score: 0.3
    max_mass_offset: 150
    max_z: -337.5
    min_daughter_p: 3000
    min_daughter_p_2: 25000
    min_daughter_pt: 1000
    min_z: -537.5
  cuts:
  - between(z, min_z, max_z)
  - chi2 < max_chi2
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].chi2 / fitted_tracks[second].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[first].chi2 / fitted_tracks[first].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[second].ghost_score < max_daughter_ghost_score
  - fitted_tracks[first].ghost_score < max_daughter_ghost_score
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p_2
  - fitted_tracks[first].p > min_daughter_p_2
  - abs(pair_mass(fitted_tracks[first].p, 938.272, fitted_tracks[second].p, 938.272, versine) - 2984.1) < max_mass_offset
- name: Hlt1SMOG2KsTopipi
  type: select
  events: events_and_4.selected
  inputs:
    rows: v0_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 10
    max_ip: 0.3
    max_mass_offset: 30
    max_pv_z: -337.5
    max_z: 650
    min_daughter_ip_chi2: 100
    min_pv_z: -537.5
  cuts:
  - between(pv_z, min_pv_z, max_pv_z)
  - chi2 < max_chi2
  - z < max_z
  - ip < max_ip
  - abs(mass - 497.611) < max_mass_offset
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
- name: Hlt1SMOG2L0Toppi
  type: select
  events: events_and_4.selected
  inputs:
    rows: v0_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 10
    max_doca: 0.5
    max_mass: 1140
    max_pv_z: -337.5
    max_z: 650
    min_dira: 0.99985
    min_fd_chi2: 180
    min_first_ip: 0.08
    min_first_ip_chi2: 16
    min_first_pt: 450
    min_flight_rho: 2
    min_flight_z: 12
    min_pt: 500
    min_pv_z: -537.5
    min_second_ip: 0.2
    min_second_ip_chi2: 42
    min_second_pt: 150
  cuts:
  - between(pv_z, min_pv_z, max_pv_z)
  - chi2 < max_chi2
  - z < max_z
  - pt > min_pt
  - doca < max_doca
  - fd_chi2 > min_fd_chi2
  - z - pv_z > min_flight_z
  - flight_rho > min_flight_rho
  - dira > min_dira
  - fitted_tracks[first].pt > min_first_pt
  - fitted_tracks[first].ip > min_first_ip
  - fitted_tracks[first].ip_chi2 > min_first_ip_chi2
  - fitted_tracks[second].pt > min_second_pt
  - fitted_tracks[second].ip > min_second_ip
  - fitted_tracks[second].ip_chi2 > min_second_ip_chi2
  - pair_mass(fitted_tracks[first].p, 938.272, fitted_tracks[second].p, 139.57, versine) < max_mass
- name: clean_kaons
  type: select
  events: colliding.selected
  inputs:
    rows: v0_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 20
    max_flight_eta: 4.2
    max_mass: 545
    min_daughter_ip_chi2: 50
    min_daughter_p: 5000
    min_daughter_pt: 460
    min_dira: 0.99
    min_flight_eta: 2
    min_ip_combination: 0.72
    min_mass: 455
    min_opening_cosine: 0.99
    min_pv_z: -330
    min_z: -330
  cuts:
  - between(mass, min_mass, max_mass)
  - between(flight_eta, min_flight_eta, max_flight_eta)
  - chi2 < max_chi2
  - dira > min_dira
  - 1 - versine > min_opening_cosine
  - pv_z > min_pv_z
  - z > min_z
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip * fitted_tracks[second].ip / ip > min_ip_combination
- name: lambdas
  type: select
  events: colliding.selected
  inputs:
    rows: v0_pairs.vertices
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 16
    max_doca: 0.1
    max_mass: 1140
    min_fd_chi2: 240
    min_first_ip_chi2: 12
    min_first_pt: 1200
    min_mass: 1090
    min_pt: 1400
    min_pv_z: -330
    min_second_ip_chi2: 64
    min_second_pt: 130
    min_z: -330
  cuts:
  - pt > min_pt
  - doca < max_doca
  - chi2 < max_chi2
  - fd_chi2 > min_fd_chi2
  - between(pair_mass(fitted_tracks[first].p, 938.272, fitted_tracks[second].p, 139.57, versine), min_mass, max_mass)
  - fitted_tracks[first].pt > min_first_pt
  - fitted_tracks[first].ip_chi2 > min_first_ip_chi2
  - fitted_tracks[second].pt > min_second_pt
  - fitted_tracks[second].ip_chi2 > min_second_ip_chi2
  - pv_z > min_pv_z
  - z > min_z
- name: Hlt1KsToPiPiDoubleMuonMisID
  type: select
  events: colliding.selected
  inputs:
    rows: v0_pairs.vertices
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 10
    max_ip: 0.3
    max_mass: 600
    min_daughter_ip_chi2: 100
    min_mass: 400
    min_pv_z: -330
    min_z: -330
  cuts:
  - between(mass, min_mass, max_mass)
  - ip < max_ip
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - muon_ids[second].is_muon
  - muon_ids[first].is_muon
- name: Hlt1SMOG2JPsiToMuMuTaP_PosTag
  type: select
  events: events_and_4.selected
  inputs:
    rows: prompt_pairs.vertices
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 15
    max_first_chi2_per_ndf: 7.5
    max_first_ghost_score: 0.3
    max_first_muon_chi2: 1.8
    max_mass_offset: 200
    max_second_chi2_per_ndf: 7.5
    max_second_ghost_score: 0.3
    max_second_muon_chi2: 1.8
    max_z: -337.5
    min_first_p: 3000
    min_second_p: 3000
    min_z: -537.5
  cuts:
  - between(z, min_z, max_z)
  - chi2 < max_chi2
  - abs(pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine) - 3096.9) < max_mass_offset
  - muon_ids[first].is_muon & (fitted_tracks[first].charge == 1) & (muon_ids[first].chi2 < max_first_muon_chi2) & ((fitted_tracks[second].p > min_second_p) & (fitted_tracks[second].chi2 / fitted_tracks[second].ndf < max_second_chi2_per_ndf) & (fitted_tracks[second].ghost_score < max_second_ghost_score)) | muon_ids[second].is_muon & (fitted_tracks[second].charge == 1) & (muon_ids[second].chi2 < max_second_muon_chi2) & ((fitted_tracks[first].p > min_first_p) & (fitted_tracks[first].chi2 / fitted_tracks[first].ndf < max_first_chi2_per_ndf) & (fitted_tracks[first].ghost_score < max_first_ghost_score))
- name: Hlt1SMOG2JPsiToMuMuTaP_NegTag
  type: select
  events: events_and_4.selected
  inputs:
    rows: prompt_pairs.vertices
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 15
    max_first_chi2_per_ndf: 7.5
    max_first_ghost_score: 0.3
    max_first_muon_chi2: 1.8
    max_mass_offset: 200
    max_second_chi2_per_ndf: 7.5
    max_second_ghost_score: 0.3
    max_second_muon_chi2: 1.8
    max_z: -337.5
    min_first_p: 3000
    min_second_p: 3000
    min_z: -537.5
  cuts:
  - between(z, min_z, max_z)
  - chi2 < max_chi2
  - abs(pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine) - 3096.9) < max_mass_offset
  - muon_ids[first].is_muon & (fitted_tracks[first].charge == -1) & (muon_ids[first].chi2 < max_first_muon_chi2) & ((fitted_tracks[second].p > min_second_p) & (fitted_tracks[second].chi2 / fitted_tracks[second].ndf < max_second_chi2_per_ndf) & (fitted_tracks[second].ghost_score < max_second_ghost_score)) | muon_ids[second].is_muon & (fitted_tracks[second].charge == -1) & (muon_ids[second].chi2 < max_second_muon_chi2) & ((fitted_tracks[first].p > min_first_p) & (fitted_tracks[first].chi2 / fitted_tracks[first].ndf < max_first_chi2_per_ndf) & (fitted_tracks[first].ghost_score < max_first_ghost_score))
- name: Hlt1MuonElectronDisplaced
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    electron_ids: electron_id.ids
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 7.4
    max_doca: 0.082
    min_daughter_ip_chi2: 7.44
    min_daughter_pt: 500
    min_first_electron_score: 0.7
    min_first_muon_score: 0.6
    min_pv_z: -330
    min_second_electron_score: 0.7
    min_second_muon_score: 0.6
    min_z: -330
  cuts:
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - (muon_ids[first].score > min_first_muon_score) & (electron_ids[second].score > min_second_electron_score) | (muon_ids[second].score > min_second_muon_score) & (electron_ids[first].score > min_first_electron_score)
- name: dimuons
  type: select
  events: events_or_3.selected
  inputs:
    rows: lepton_pairs.vertices
    muon_ids: muon_id.ids
  properties: {}
  cuts:
  - muon_ids[second].is_muon
  - muon_ids[first].is_muon
- name: dielectrons
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    electron_ids: electron_id.ids
  properties: {}
  cuts:
  - electron_ids[second].is_electron
  - electron_ids[first].is_electron
- name: lambda_parents
  type: triplet_vertices
  events: colliding.selected
  inputs:
    pairs: v0_pairs.vertices
    chosen_pairs: lambdas.chosen
    tracks: track_fit.tracks
    chosen_tracks: lambda_companions.chosen
    pvs: pv_finder.pvs
  properties:
    pair_flies: true
    max_doca_mm: 0.15
    max_vertices: 50000
- name: Hlt1TwoTrackKs
  type: select
  events: colliding.selected
  inputs:
    rows: v0_pairs.vertices
    clean_kaons: clean_kaons.chosen
  properties:
    min_pt: 2474
  cuts:
  - clean_kaons.chosen
  - pt > min_pt
- name: Hlt1TwoKs
  type: select
  events: colliding.selected
  inputs:
    rows: v0_pairs.vertices
    clean_kaons: clean_kaons.chosen
    clean_kaons_2: clean_kaons.selected
  properties:
    min_count: 2
  cuts:
  - clean_kaons.chosen
  - clean_kaons_2[0].passed >= min_count
- name: Hlt1L02PPi
  type: select
  events: colliding.selected
  inputs:
    rows: v0_pairs.vertices
    lambdas: lambdas.chosen
  properties:
    min_dira: 0.9997
  cuts:
  - lambdas.chosen
  - dira > min_dira
- name: Hlt1LambdaLLDetachedTrack
  type: select
  events: colliding.selected
  inputs:
    rows: lambda_parents.vertices
    fitted_tracks: track_fit.tracks
    vertices: v0_pairs.vertices
  properties:
    max_mass: 3600
    max_z: 250
    min_flight_rho: 0.12
    min_flight_z: 1.5
    min_lambda_flight_z: 8
    min_pv_z: -330
    min_second_pt: 700
    min_sum_pt: 2800
    min_z: -330
    min_z_2: -200
  cuts:
  - vertices[first].z - z > min_lambda_flight_z
  - pv_z > min_pv_z
  - z > min_z
  - sum_pt > min_sum_pt
  - fitted_tracks[second].pt > min_second_pt
  - pair_mass(vertices[first].p, 1115.683, fitted_tracks[second].p, 139.57, versine) < max_mass
  - between(z, min_z_2, max_z)
  - z - pv_z > min_flight_z
  - flight_rho > min_flight_rho
- name: Hlt1Xi2LambdaPi
  type: select
  events: colliding.selected
  inputs:
    rows: lambda_parents.vertices
    fitted_tracks: track_fit.tracks
    vertices: v0_pairs.vertices
  properties:
    max_mass_offset: 25
    min_dira: 0.9999
    min_flight_z: 8
    min_lambda_flight_z: 8
    min_pv_z: -330
    min_z: -330
  cuts:
  - vertices[first].z - z > min_lambda_flight_z
  - pv_z > min_pv_z
  - z > min_z
  - z - pv_z > min_flight_z
  - dira > min_dira
  - fitted_tracks[second].charge == fitted_tracks[vertices[first].second].charge
  - abs(pair_mass(vertices[first].p, 1115.683, fitted_tracks[second].p, 139.57, versine) - 1321.71) < max_mass_offset
- name: Hlt1Omega2LambdaK
  type: select
  events: colliding.selected
  inputs:
    rows: lambda_parents.vertices
    fitted_tracks: track_fit.tracks
    vertices: v0_pairs.vertices
  properties:
    max_mass_offset: 25
    min_dira: 0.9999
    min_flight_z: 8
    min_lambda_flight_z: 8
    min_pv_z: -330
    min_z: -330
  cuts:
  - vertices[first].z - z > min_lambda_flight_z
  - pv_z > min_pv_z
  - z > min_z
  - z - pv_z > min_flight_z
  - dira > min_dira
  - fitted_tracks[second].charge == fitted_tracks[vertices[first].second].charge
  - abs(pair_mass(vertices[first].p, 1115.683, fitted_tracks[second].p, 493.677, versine) - 1672.45) < max_mass_offset
- name: Hlt1DiMuonHighMass
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 25
    max_doca: 0.2
    min_daughter_muon_score: 0.6
    min_daughter_p: 6000
    min_daughter_pt: 800
    min_mass: 2700
    min_pv_z: -330
    min_z: -330
  cuts:
  - dimuons.chosen
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - muon_ids[second].score > min_daughter_muon_score
  - muon_ids[first].score > min_daughter_muon_score
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine) > min_mass
- name: Hlt1DiMuonDisplaced
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 25
    max_doca: 0.2
    min_daughter_ip_chi2: 6.16
    min_daughter_muon_score: 0.6
    min_daughter_p: 3000
    min_daughter_pt: 200
    min_pv_z: -330
    min_z: -330
  cuts:
  - dimuons.chosen
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - muon_ids[second].score > min_daughter_muon_score
  - muon_ids[first].score > min_daughter_muon_score
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
- name: Hlt1LowPtDiMuon
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 25
    max_doca: 0.2
    min_daughter_muon_score: 0.6
    min_daughter_pt: 200
    min_pv_z: -330
    min_z: -330
  cuts:
  - dimuons.chosen
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - muon_ids[second].score > min_daughter_muon_score
  - muon_ids[first].score > min_daughter_muon_score
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
- name: Hlt1DiMuonNoIP
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 9
    max_daughter_chi2_per_ndf: 4.5
    max_doca: 0.3
    min_daughter_muon_score: 0.95
    min_daughter_p: 8000
    min_pt: 1000
    min_pt_product: 1e+06
    min_z: -330
  cuts:
  - dimuons.chosen
  - pt > min_pt
  - doca < max_doca
  - chi2 < max_chi2
  - z > min_z
  - fitted_tracks[first].pt * fitted_tracks[second].pt > min_pt_product
  - muon_ids[second].score > min_daughter_muon_score
  - muon_ids[first].score > min_daughter_muon_score
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].chi2 / fitted_tracks[second].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[first].chi2 / fitted_tracks[first].ndf < max_daughter_chi2_per_ndf
  - charge == 0
- name: Hlt1DiMuonNoIP_SS
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 9
    max_daughter_chi2_per_ndf: 4.5
    max_doca: 0.3
    min_daughter_muon_score: 0.95
    min_daughter_p: 8000
    min_pt: 1000
    min_pt_product: 1e+06
    min_z: -330
  cuts:
  - dimuons.chosen
  - pt > min_pt
  - doca < max_doca
  - chi2 < max_chi2
  - z > min_z
  - fitted_tracks[first].pt * fitted_tracks[second].pt > min_pt_product
  - muon_ids[second].score > min_daughter_muon_score
  - muon_ids[first].score > min_daughter_muon_score
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].chi2 / fitted_tracks[second].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[first].chi2 / fitted_tracks[first].ndf < max_daughter_chi2_per_ndf
  - charge != 0
- name: Hlt1DiMuonDrellYan
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 16
    max_daughter_eta: 4.9
    max_daughter_muon_chi2: 2.4
    max_doca: 0.15
    max_mass: 250000
    min_daughter_p: 12500
    min_daughter_pt: 1200
    min_mass: 5000
  cuts:
  - dimuons.chosen
  - doca < max_doca
  - chi2 < max_chi2
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].eta < max_daughter_eta
  - fitted_tracks[first].eta < max_daughter_eta
  - muon_ids[second].chi2 < max_daughter_muon_chi2
  - muon_ids[first].chi2 < max_daughter_muon_chi2
  - charge == 0
  - between(pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine), min_mass, max_mass)
- name: Hlt1DiMuonDrellYan_VLowMass
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 16
    max_daughter_eta: 4.9
    max_daughter_muon_chi2: 2.4
    max_doca: 0.15
    max_mass: 5000
    min_daughter_p: 12500
    min_daughter_pt: 1200
    min_mass: 2900
  cuts:
  - dimuons.chosen
  - doca < max_doca
  - chi2 < max_chi2
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].eta < max_daughter_eta
  - fitted_tracks[first].eta < max_daughter_eta
  - muon_ids[second].chi2 < max_daughter_muon_chi2
  - muon_ids[first].chi2 < max_daughter_muon_chi2
  - charge == 0
  - between(pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine), min_mass, max_mass)
- name: Hlt1DiMuonDrellYan_SS
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 16
    max_daughter_eta: 4.9
    max_daughter_muon_chi2: 2.4
    max_doca: 0.15
    max_mass: 250000
    min_daughter_p: 12500
    min_daughter_pt: 1200
    min_mass: 5000
  cuts:
  - dimuons.chosen
  - doca < max_doca
  - chi2 < max_chi2
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].eta < max_daughter_eta
  - fitted_tracks[first].eta < max_daughter_eta
  - muon_ids[second].chi2 < max_daughter_muon_chi2
  - muon_ids[first].chi2 < max_daughter_muon_chi2
  - charge != 0
  - between(pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine), min_mass, max_mass)
- name: Hlt1DiMuonDrellYan_VLowMass_SS
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 16
    max_daughter_eta: 4.9
    max_daughter_muon_chi2: 2.4
    max_doca: 0.15
    max_mass: 5000
    min_daughter_p: 12500
    min_daughter_pt: 1200
    min_mass: 2900
  cuts:
  - dimuons.chosen
  - doca < max_doca
  - chi2 < max_chi2
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].eta < max_daughter_eta
  - fitted_tracks[first].eta < max_daughter_eta
  - muon_ids[second].chi2 < max_daughter_muon_chi2
  - muon_ids[first].chi2 < max_daughter_muon_chi2
  - charge != 0
  - between(pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine), min_mass, max_mass)
- name: Hlt1DiMuonSoft
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
  properties:
    max_doca: 0.1
    max_ip_per_flight_z: 0.04
    max_mass: 600
    max_misidentified_mass: 475
    max_z: 635
    min_daughter_ip_chi2: 100
    min_flight_z: 0
    min_misidentified_mass: 400
    min_opening_sine2: 4e-06
    min_radius: 3
    min_z: -375
  cuts:
  - dimuons.chosen
  - charge == 0
  - doca < max_doca
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - sqrt(x * x + y * y) > min_radius
  - between(z, min_z, max_z)
  - z - pv_z > min_flight_z
  - ip / (z - pv_z) < max_ip_per_flight_z
  - versine * (2 - versine) > min_opening_sine2
  - pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine) < max_mass
  - ~between(pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine), min_misidentified_mass, max_misidentified_mass)
- name: Hlt1DiElectronDisplaced
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dielectrons: dielectrons.chosen
    electron_ids: electron_id.ids
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 7.4
    max_doca: 0.082
    min_daughter_corrected_pt: 380
    min_daughter_electron_score: 0.7
    min_daughter_ip_chi2: 7.44
    min_pv_z: -330
    min_z: -330
  cuts:
  - dielectrons.chosen
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - electron_ids[second].score > min_daughter_electron_score
  - electron_ids[first].score > min_daughter_electron_score
  - electron_ids[second].corrected_pt > min_daughter_corrected_pt
  - electron_ids[first].corrected_pt > min_daughter_corrected_pt
- name: Hlt1DiElectronHighMass
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dielectrons: dielectrons.chosen
    electron_ids: electron_id.ids
    fitted_tracks: track_fit.tracks
  properties:
    max_daughter_eta: 5
    max_doca: 0.2
    max_mass: 140000
    min_daughter_p: 14000
    min_daughter_pt: 1500
    min_mass: 8000
  cuts:
  - dielectrons.chosen
  - doca < max_doca
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].eta < max_daughter_eta
  - fitted_tracks[first].eta < max_daughter_eta
  - between(pair_mass(fitted_tracks[first].p + electron_ids[first].brem_energy, 0.511, fitted_tracks[second].p + electron_ids[second].brem_energy, 0.511, versine), min_mass, max_mass)
  - charge == 0
- name: Hlt1DiElectronHighMass_SS
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dielectrons: dielectrons.chosen
    electron_ids: electron_id.ids
    fitted_tracks: track_fit.tracks
  properties:
    max_daughter_eta: 5
    max_doca: 0.2
    max_mass: 140000
    min_daughter_p: 14000
    min_daughter_pt: 1500
    min_mass: 8000
  cuts:
  - dielectrons.chosen
  - doca < max_doca
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].eta < max_daughter_eta
  - fitted_tracks[first].eta < max_daughter_eta
  - between(pair_mass(fitted_tracks[first].p + electron_ids[first].brem_energy, 0.511, fitted_tracks[second].p + electron_ids[second].brem_energy, 0.511, versine), min_mass, max_mass)
  - charge != 0
- name: Hlt1DiElectronLowMass_Prompt
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dielectrons: dielectrons.chosen
    electron_ids: electron_id.ids
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 7.4
    max_doca: 0.082
    max_mass: 300
    min_daughter_corrected_pt: 500
    min_daughter_electron_score: 0.94
    min_mass: 5
    min_pt: 1000
    min_pv_z: -330
    min_z: -330
  cuts:
  - dielectrons.chosen
  - pt > min_pt
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - between(pair_mass(fitted_tracks[first].p + electron_ids[first].brem_energy, 0.511, fitted_tracks[second].p + electron_ids[second].brem_energy, 0.511, versine), min_mass, max_mass)
  - charge == 0
  - electron_ids[second].corrected_pt > min_daughter_corrected_pt
  - electron_ids[first].corrected_pt > min_daughter_corrected_pt
  - electron_ids[second].score > min_daughter_electron_score
  - electron_ids[first].score > min_daughter_electron_score
- name: Hlt1DiElectronLowMass_Prompt_SS
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dielectrons: dielectrons.chosen
    electron_ids: electron_id.ids
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 7.4
    max_doca: 0.082
    max_mass: 300
    min_daughter_corrected_pt: 500
    min_daughter_electron_score: 0.94
    min_mass: 5
    min_pt: 1000
    min_pv_z: -330
    min_z: -330
  cuts:
  - dielectrons.chosen
  - pt > min_pt
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - between(pair_mass(fitted_tracks[first].p + electron_ids[first].brem_energy, 0.511, fitted_tracks[second].p + electron_ids[second].brem_energy, 0.511, versine), min_mass, max_mass)
  - charge != 0
  - electron_ids[second].corrected_pt > min_daughter_corrected_pt
  - electron_ids[first].corrected_pt > min_daughter_corrected_pt
  - electron_ids[second].score > min_daughter_electron_score
  - electron_ids[first].score > min_daughter_electron_score
- name: Hlt1DiElectronLowMass_Displaced
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dielectrons: dielectrons.chosen
    electron_ids: electron_id.ids
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 7.4
    max_doca: 0.082
    max_mass: 300
    min_daughter_electron_score: 0.73
    min_daughter_ip_chi2: 4
    min_mass: 5
    min_pt: 1000
    min_pv_z: -330
    min_z: -330
  cuts:
  - dielectrons.chosen
  - pt > min_pt
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - between(pair_mass(fitted_tracks[first].p + electron_ids[first].brem_energy, 0.511, fitted_tracks[second].p + electron_ids[second].brem_energy, 0.511, versine), min_mass, max_mass)
  - charge == 0
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - electron_ids[second].score > min_daughter_electron_score
  - electron_ids[first].score > min_daughter_electron_score
- name: Hlt1DiElectronLowMass_Displaced_SS
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dielectrons: dielectrons.chosen
    electron_ids: electron_id.ids
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 7.4
    max_doca: 0.082
    max_mass: 300
    min_daughter_electron_score: 0.73
    min_daughter_ip_chi2: 4
    min_mass: 5
    min_pt: 1000
    min_pv_z: -330
    min_z: -330
  cuts:
  - dielectrons.chosen
  - pt > min_pt
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - between(pair_mass(fitted_tracks[first].p + electron_ids[first].brem_energy, 0.511, fitted_tracks[second].p + electron_ids[second].brem_energy, 0.511, versine), min_mass, max_mass)
  - charge != 0
  - fitted_tracks[second].ip_chi2 > min_daughter_ip_chi2
  - fitted_tracks[first].ip_chi2 > min_daughter_ip_chi2
  - electron_ids[second].score > min_daughter_electron_score
  - electron_ids[first].score > min_daughter_electron_score
- name: Hlt1SMOG2DiMuonHighMass
  type: select
  events: events_and_4.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 25
    max_daughter_chi2_per_ndf: 11
    max_doca: 0.5
    max_z: -337.5
    min_daughter_p: 3000
    min_daughter_pt: 500
    min_mass: 2700
    min_z: -537.5
  cuts:
  - dimuons.chosen
  - between(z, min_z, max_z)
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].chi2 / fitted_tracks[second].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[first].chi2 / fitted_tracks[first].ndf < max_daughter_chi2_per_ndf
  - pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine) > min_mass
- name: Hlt1SMOG2DisplacedDiMuon
  type: select
  events: events_and_4.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 25
    max_daughter_chi2_per_ndf: 11
    max_doca: 0.5
    max_pv_z: -337.5
    max_z: -337.5
    min_daughter_p: 3000
    min_daughter_pt: 500
    min_fd_chi2: 100
    min_pv_z: -537.5
    min_z: -537.5
  cuts:
  - dimuons.chosen
  - between(z, min_z, max_z)
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].chi2 / fitted_tracks[second].ndf < max_daughter_chi2_per_ndf
  - fitted_tracks[first].chi2 / fitted_tracks[first].ndf < max_daughter_chi2_per_ndf
  - between(pv_z, min_pv_z, max_pv_z)
  - fd_chi2 > min_fd_chi2
- name: Hlt1DiMuonJpsiMassAlignment
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
  properties:
    max_chi2: 10
    max_doca: 0.2
    max_mass: 3196
    min_daughter_ip: 0.07
    min_daughter_p: 6000
    min_daughter_pt: 1000
    min_dira: 0.9995
    min_fd_chi2: 5
    min_mass: 2996
    min_pt: 2000
    min_pv_z: -330
    min_z: -330
  cuts:
  - dimuons.chosen
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - pt > min_pt
  - fd_chi2 > min_fd_chi2
  - dira > min_dira
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - fitted_tracks[second].ip > min_daughter_ip
  - fitted_tracks[first].ip > min_daughter_ip
  - between(pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine), min_mass, max_mass)
- name: Hlt1UpsilonAlignment
  type: select
  events: colliding.selected
  inputs:
    rows: lepton_pairs.vertices
    dimuons: dimuons.chosen
    fitted_tracks: track_fit.tracks
    muon_ids: muon_id.ids
  properties:
    max_chi2: 10
    max_doca: 0.2
    max_mass: 11000
    min_daughter_muon_score: 0.6
    min_daughter_p: 6000
    min_daughter_pt: 2000
    min_mass: 9000
    min_pv_z: -330
    min_z: -330
  cuts:
  - dimuons.chosen
  - charge == 0
  - doca < max_doca
  - chi2 < max_chi2
  - pv_z > min_pv_z
  - z > min_z
  - fitted_tracks[second].pt > min_daughter_pt
  - fitted_tracks[first].pt > min_daughter_pt
  - fitted_tracks[second].p > min_daughter_p
  - fitted_tracks[first].p > min_daughter_p
  - muon_ids[second].score > min_daughter_muon_score
  - muon_ids[first].score > min_daughter_muon_score
  - between(pair_mass(fitted_tracks[first].p, 105.658, fitted_tracks[second].p, 105.658, versine), min_mass, max_mass)
lines:
- name: Hlt1TrackMVA
  decision: events_and.selected
  candidates: Hlt1TrackMVA.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1TrackMVA_pre
  postscale_label: Hlt1TrackMVA_post
  routing_bits: [14]
- name: Hlt1TwoTrackMVA
  decision: Hlt1TwoTrackMVA.selected
  candidates: Hlt1TwoTrackMVA.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1TwoTrackMVA_pre
  postscale_label: Hlt1TwoTrackMVA_post
  routing_bits: [14]
- name: Hlt1D2KPi
  decision: Hlt1D2KPi.selected
  candidates: Hlt1D2KPi.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1D2KPi_pre
  postscale_label: Hlt1D2KPi_post
  routing_bits: []
- name: Hlt1D2KK
  decision: Hlt1D2KK.selected
  candidates: Hlt1D2KK.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1D2KK_pre
  postscale_label: Hlt1D2KK_post
  routing_bits: []
- name: Hlt1D2PiPi
  decision: Hlt1D2PiPi.selected
  candidates: Hlt1D2PiPi.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1D2PiPi_pre
  postscale_label: Hlt1D2PiPi_post
  routing_bits: []
- name: Hlt1Dst2D0Pi
  decision: Hlt1Dst2D0Pi.selected
  candidates: Hlt1Dst2D0Pi.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1Dst2D0Pi_pre
  postscale_label: Hlt1Dst2D0Pi_post
  routing_bits: [17]
- name: Hlt1B2HH
  decision: Hlt1B2HH.selected
  candidates: Hlt1B2HH.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1B2HH_pre
  postscale_label: Hlt1B2HH_post
  routing_bits: []
- name: Hlt1DiProtonHighMass
  decision: Hlt1DiProtonHighMass.selected
  candidates: Hlt1DiProtonHighMass.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiProtonHighMass_pre
  postscale_label: Hlt1DiProtonHighMass_post
  routing_bits: []
- name: Hlt1DisplacedPhi2KK
  decision: Hlt1DisplacedPhi2KK.selected
  candidates: Hlt1DisplacedPhi2KK.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DisplacedPhi2KK_pre
  postscale_label: Hlt1DisplacedPhi2KK_post
  routing_bits: []
- name: Hlt1HighPtPhi2KK
  decision: Hlt1HighPtPhi2KK.selected
  candidates: Hlt1HighPtPhi2KK.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1HighPtPhi2KK_pre
  postscale_label: Hlt1HighPtPhi2KK_post
  routing_bits: []
- name: Hlt1KsToPiPi
  decision: Hlt1KsToPiPi.selected
  candidates: Hlt1KsToPiPi.chosen
  prescale: 1
  postscale: 0.001
  prescale_label: Hlt1KsToPiPi_pre
  postscale_label: Hlt1KsToPiPi_post
  routing_bits: []
- name: Hlt1KsToPiPiDoubleMuonMisID
  decision: Hlt1KsToPiPiDoubleMuonMisID.selected
  candidates: Hlt1KsToPiPiDoubleMuonMisID.chosen
  prescale: 1
  postscale: 0.1
  prescale_label: Hlt1KsToPiPiDoubleMuonMisID_pre
  postscale_label: Hlt1KsToPiPiDoubleMuonMisID_post
  routing_bits: []
- name: Hlt1TwoTrackKs
  decision: Hlt1TwoTrackKs.selected
  candidates: Hlt1TwoTrackKs.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1TwoTrackKs_pre
  postscale_label: Hlt1TwoTrackKs_post
  routing_bits: []
- name: Hlt1TwoKs
  decision: Hlt1TwoKs.selected
  candidates: Hlt1TwoKs.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1TwoKs_pre
  postscale_label: Hlt1TwoKs_post
  routing_bits: []
- name: Hlt1L02PPi
  decision: Hlt1L02PPi.selected
  candidates: Hlt1L02PPi.chosen
  prescale: 1
  postscale: 0.01
  prescale_label: Hlt1L02PPi_pre
  postscale_label: Hlt1L02PPi_post
  routing_bits: []
- name: Hlt1LambdaLLDetachedTrack
  decision: Hlt1LambdaLLDetachedTrack.selected
  candidates: Hlt1LambdaLLDetachedTrack.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1LambdaLLDetachedTrack_pre
  postscale_label: Hlt1LambdaLLDetachedTrack_post
  routing_bits: []
- name: Hlt1Xi2LambdaPi
  decision: Hlt1Xi2LambdaPi.selected
  candidates: Hlt1Xi2LambdaPi.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1Xi2LambdaPi_pre
  postscale_label: Hlt1Xi2LambdaPi_post
  routing_bits: []
- name: Hlt1Omega2LambdaK
  decision: Hlt1Omega2LambdaK.selected
  candidates: Hlt1Omega2LambdaK.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1Omega2LambdaK_pre
  postscale_label: Hlt1Omega2LambdaK_post
  routing_bits: []
- name: Hlt1DownstreamKsToPiPi
  decision: Hlt1DownstreamKsToPiPi.selected
  candidates: Hlt1DownstreamKsToPiPi.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DownstreamKsToPiPi_pre
  postscale_label: Hlt1DownstreamKsToPiPi_post
  routing_bits: []
- name: Hlt1DownstreamPromptKsToPiPi
  decision: Hlt1DownstreamPromptKsToPiPi.selected
  candidates: Hlt1DownstreamPromptKsToPiPi.chosen
  prescale: 1
  postscale: 0.001
  prescale_label: Hlt1DownstreamPromptKsToPiPi_pre
  postscale_label: Hlt1DownstreamPromptKsToPiPi_post
  routing_bits: []
- name: Hlt1DownstreamLambdaToPPi
  decision: Hlt1DownstreamLambdaToPPi.selected
  candidates: Hlt1DownstreamLambdaToPPi.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DownstreamLambdaToPPi_pre
  postscale_label: Hlt1DownstreamLambdaToPPi_post
  routing_bits: []
- name: Hlt1DownstreamPromptLambdaToPPi
  decision: Hlt1DownstreamPromptLambdaToPPi.selected
  candidates: Hlt1DownstreamPromptLambdaToPPi.chosen
  prescale: 1
  postscale: 0.001
  prescale_label: Hlt1DownstreamPromptLambdaToPPi_pre
  postscale_label: Hlt1DownstreamPromptLambdaToPPi_post
  routing_bits: []
- name: Hlt1TrackMuonMVA
  decision: events_and_2.selected
  candidates: Hlt1TrackMuonMVA.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1TrackMuonMVA_pre
  postscale_label: Hlt1TrackMuonMVA_post
  routing_bits: [14]
- name: Hlt1SingleHighPtMuon
  decision: Hlt1SingleHighPtMuon.selected
  candidates: Hlt1SingleHighPtMuon.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SingleHighPtMuon_pre
  postscale_label: Hlt1SingleHighPtMuon_post
  routing_bits: [14]
- name: Hlt1SingleHighPtMuonNoMuID
  decision: Hlt1SingleHighPtMuonNoMuID.selected
  candidates: Hlt1SingleHighPtMuonNoMuID.chosen
  prescale: 0.05
  postscale: 1
  prescale_label: Hlt1SingleHighPtMuonNoMuID_pre
  postscale_label: Hlt1SingleHighPtMuonNoMuID_post
  routing_bits: []
- name: Hlt1LowPtMuon
  decision: Hlt1LowPtMuon.selected
  candidates: Hlt1LowPtMuon.chosen
  prescale: 0.001
  postscale: 1
  prescale_label: Hlt1LowPtMuon_pre
  postscale_label: Hlt1LowPtMuon_post
  routing_bits: []
- name: Hlt1DiMuonHighMass
  decision: Hlt1DiMuonHighMass.selected
  candidates: Hlt1DiMuonHighMass.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiMuonHighMass_pre
  postscale_label: Hlt1DiMuonHighMass_post
  routing_bits: [14]
- name: Hlt1DiMuonDisplaced
  decision: Hlt1DiMuonDisplaced.selected
  candidates: Hlt1DiMuonDisplaced.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiMuonDisplaced_pre
  postscale_label: Hlt1DiMuonDisplaced_post
  routing_bits: [14]
- name: Hlt1LowPtDiMuon
  decision: Hlt1LowPtDiMuon.selected
  candidates: Hlt1LowPtDiMuon.chosen
  prescale: 0.001
  postscale: 1
  prescale_label: Hlt1LowPtDiMuon_pre
  postscale_label: Hlt1LowPtDiMuon_post
  routing_bits: []
- name: Hlt1DiMuonNoIP
  decision: Hlt1DiMuonNoIP.selected
  candidates: Hlt1DiMuonNoIP.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiMuonNoIP_pre
  postscale_label: Hlt1DiMuonNoIP_post
  routing_bits: []
- name: Hlt1DiMuonNoIP_SS
  decision: Hlt1DiMuonNoIP_SS.selected
  candidates: Hlt1DiMuonNoIP_SS.chosen
  prescale: 1
  postscale: 0.01
  prescale_label: Hlt1DiMuonNoIP_SS_pre
  postscale_label: Hlt1DiMuonNoIP_SS_post
  routing_bits: []
- name: Hlt1DiMuonDrellYan
  decision: Hlt1DiMuonDrellYan.selected
  candidates: Hlt1DiMuonDrellYan.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiMuonDrellYan_pre
  postscale_label: Hlt1DiMuonDrellYan_post
  routing_bits: []
- name: Hlt1DiMuonDrellYan_VLowMass
  decision: Hlt1DiMuonDrellYan_VLowMass.selected
  candidates: Hlt1DiMuonDrellYan_VLowMass.chosen
  prescale: 0.2
  postscale: 1
  prescale_label: Hlt1DiMuonDrellYan_VLowMass_pre
  postscale_label: Hlt1DiMuonDrellYan_VLowMass_post
  routing_bits: []
- name: Hlt1DiMuonDrellYan_SS
  decision: Hlt1DiMuonDrellYan_SS.selected
  candidates: Hlt1DiMuonDrellYan_SS.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiMuonDrellYan_SS_pre
  postscale_label: Hlt1DiMuonDrellYan_SS_post
  routing_bits: []
- name: Hlt1DiMuonDrellYan_VLowMass_SS
  decision: Hlt1DiMuonDrellYan_VLowMass_SS.selected
  candidates: Hlt1DiMuonDrellYan_VLowMass_SS.chosen
  prescale: 0.2
  postscale: 1
  prescale_label: Hlt1DiMuonDrellYan_VLowMass_SS_pre
  postscale_label: Hlt1DiMuonDrellYan_VLowMass_SS_post
  routing_bits: []
- name: Hlt1DiMuonSoft
  decision: Hlt1DiMuonSoft.selected
  candidates: Hlt1DiMuonSoft.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiMuonSoft_pre
  postscale_label: Hlt1DiMuonSoft_post
  routing_bits: []
- name: Hlt1DetJpsiToMuMuPosTagLine
  decision: Hlt1DetJpsiToMuMuPosTagLine.selected
  candidates: Hlt1DetJpsiToMuMuPosTagLine.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DetJpsiToMuMuPosTagLine_pre
  postscale_label: Hlt1DetJpsiToMuMuPosTagLine_post
  routing_bits: [17]
- name: Hlt1DetJpsiToMuMuNegTagLine
  decision: Hlt1DetJpsiToMuMuNegTagLine.selected
  candidates: Hlt1DetJpsiToMuMuNegTagLine.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DetJpsiToMuMuNegTagLine_pre
  postscale_label: Hlt1DetJpsiToMuMuNegTagLine_post
  routing_bits: [17]
- name: Hlt1TrackElectronMVA
  decision: events_and_3.selected
  candidates: Hlt1TrackElectronMVA.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1TrackElectronMVA_pre
  postscale_label: Hlt1TrackElectronMVA_post
  routing_bits: [14]
- name: Hlt1SingleHighPtElectron
  decision: Hlt1SingleHighPtElectron.selected
  candidates: Hlt1SingleHighPtElectron.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SingleHighPtElectron_pre
  postscale_label: Hlt1SingleHighPtElectron_post
  routing_bits: [14]
- name: Hlt1DiElectronDisplaced
  decision: Hlt1DiElectronDisplaced.selected
  candidates: Hlt1DiElectronDisplaced.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiElectronDisplaced_pre
  postscale_label: Hlt1DiElectronDisplaced_post
  routing_bits: []
- name: Hlt1DiElectronHighMass
  decision: Hlt1DiElectronHighMass.selected
  candidates: Hlt1DiElectronHighMass.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiElectronHighMass_pre
  postscale_label: Hlt1DiElectronHighMass_post
  routing_bits: []
- name: Hlt1DiElectronHighMass_SS
  decision: Hlt1DiElectronHighMass_SS.selected
  candidates: Hlt1DiElectronHighMass_SS.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiElectronHighMass_SS_pre
  postscale_label: Hlt1DiElectronHighMass_SS_post
  routing_bits: []
- name: Hlt1DiElectronLowMass_Prompt
  decision: Hlt1DiElectronLowMass_Prompt.selected
  candidates: Hlt1DiElectronLowMass_Prompt.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiElectronLowMass_Prompt_pre
  postscale_label: Hlt1DiElectronLowMass_Prompt_post
  routing_bits: []
- name: Hlt1DiElectronLowMass_Prompt_SS
  decision: Hlt1DiElectronLowMass_Prompt_SS.selected
  candidates: Hlt1DiElectronLowMass_Prompt_SS.chosen
  prescale: 0.02
  postscale: 1
  prescale_label: Hlt1DiElectronLowMass_Prompt_SS_pre
  postscale_label: Hlt1DiElectronLowMass_Prompt_SS_post
  routing_bits: []
- name: Hlt1DiElectronLowMass_Displaced
  decision: Hlt1DiElectronLowMass_Displaced.selected
  candidates: Hlt1DiElectronLowMass_Displaced.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiElectronLowMass_Displaced_pre
  postscale_label: Hlt1DiElectronLowMass_Displaced_post
  routing_bits: []
- name: Hlt1DiElectronLowMass_Displaced_SS
  decision: Hlt1DiElectronLowMass_Displaced_SS.selected
  candidates: Hlt1DiElectronLowMass_Displaced_SS.chosen
  prescale: 0.02
  postscale: 1
  prescale_label: Hlt1DiElectronLowMass_Displaced_SS_pre
  postscale_label: Hlt1DiElectronLowMass_Displaced_SS_post
  routing_bits: []
- name: Hlt1MuonElectronDisplaced
  decision: Hlt1MuonElectronDisplaced.selected
  candidates: Hlt1MuonElectronDisplaced.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1MuonElectronDisplaced_pre
  postscale_label: Hlt1MuonElectronDisplaced_post
  routing_bits: []
- name: Hlt1DiPhotonHighMass
  decision: Hlt1DiPhotonHighMass.selected
  candidates: Hlt1DiPhotonHighMass.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiPhotonHighMass_pre
  postscale_label: Hlt1DiPhotonHighMass_post
  routing_bits: []
- name: Hlt1SingleHighEtCluster
  decision: Hlt1SingleHighEtCluster.selected
  candidates: Hlt1SingleHighEtCluster.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SingleHighEtCluster_pre
  postscale_label: Hlt1SingleHighEtCluster_post
  routing_bits: []
- name: Hlt1ConeJet15GeV
  decision: Hlt1ConeJet15GeV.selected
  candidates: Hlt1ConeJet15GeV.chosen
  prescale: 0.001
  postscale: 1
  prescale_label: Hlt1ConeJet15GeV_pre
  postscale_label: Hlt1ConeJet15GeV_post
  routing_bits: []
- name: Hlt1ConeJet30GeV
  decision: Hlt1ConeJet30GeV.selected
  candidates: Hlt1ConeJet30GeV.chosen
  prescale: 0.05
  postscale: 1
  prescale_label: Hlt1ConeJet30GeV_pre
  postscale_label: Hlt1ConeJet30GeV_post
  routing_bits: []
- name: Hlt1ConeJet50GeV
  decision: Hlt1ConeJet50GeV.selected
  candidates: Hlt1ConeJet50GeV.chosen
  prescale: 0.1
  postscale: 1
  prescale_label: Hlt1ConeJet50GeV_pre
  postscale_label: Hlt1ConeJet50GeV_post
  routing_bits: []
- name: Hlt1ConeJet100GeV
  decision: Hlt1ConeJet100GeV.selected
  candidates: Hlt1ConeJet100GeV.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1ConeJet100GeV_pre
  postscale_label: Hlt1ConeJet100GeV_post
  routing_bits: []
- name: Hlt1Pi02GammaGammaInner
  decision: Hlt1Pi02GammaGammaInner.selected
  candidates: Hlt1Pi02GammaGammaInner.chosen
  prescale: 0.035
  postscale: 1
  prescale_label: Hlt1Pi02GammaGammaInner_pre
  postscale_label: Hlt1Pi02GammaGammaInner_post
  routing_bits: [9]
- name: Hlt1Pi02GammaGammaMiddleInnerMixed
  decision: Hlt1Pi02GammaGammaMiddleInnerMixed.selected
  candidates: Hlt1Pi02GammaGammaMiddleInnerMixed.chosen
  prescale: 0.06
  postscale: 1
  prescale_label: Hlt1Pi02GammaGammaMiddleInnerMixed_pre
  postscale_label: Hlt1Pi02GammaGammaMiddleInnerMixed_post
  routing_bits: [9]
- name: Hlt1Pi02GammaGammaMiddle
  decision: Hlt1Pi02GammaGammaMiddle.selected
  candidates: Hlt1Pi02GammaGammaMiddle.chosen
  prescale: 0.05
  postscale: 1
  prescale_label: Hlt1Pi02GammaGammaMiddle_pre
  postscale_label: Hlt1Pi02GammaGammaMiddle_post
  routing_bits: [9]
- name: Hlt1Pi02GammaGammaMiddleOuterMixed
  decision: Hlt1Pi02GammaGammaMiddleOuterMixed.selected
  candidates: Hlt1Pi02GammaGammaMiddleOuterMixed.chosen
  prescale: 0.06
  postscale: 1
  prescale_label: Hlt1Pi02GammaGammaMiddleOuterMixed_pre
  postscale_label: Hlt1Pi02GammaGammaMiddleOuterMixed_post
  routing_bits: [9]
- name: Hlt1Pi02GammaGammaOuter
  decision: Hlt1Pi02GammaGammaOuter.selected
  candidates: Hlt1Pi02GammaGammaOuter.chosen
  prescale: 0.06
  postscale: 1
  prescale_label: Hlt1Pi02GammaGammaOuter_pre
  postscale_label: Hlt1Pi02GammaGammaOuter_post
  routing_bits: [9]
- name: Hlt1SMOG2SingleTrackVeryHighPt
  decision: Hlt1SMOG2SingleTrackVeryHighPt.selected
  candidates: Hlt1SMOG2SingleTrackVeryHighPt.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SMOG2SingleTrackVeryHighPt_pre
  postscale_label: Hlt1SMOG2SingleTrackVeryHighPt_post
  routing_bits: [15]
- name: Hlt1SMOG2SingleTrackHighPt
  decision: Hlt1SMOG2SingleTrackHighPt.selected
  candidates: Hlt1SMOG2SingleTrackHighPt.chosen
  prescale: 0.1
  postscale: 1
  prescale_label: Hlt1SMOG2SingleTrackHighPt_pre
  postscale_label: Hlt1SMOG2SingleTrackHighPt_post
  routing_bits: [15]
- name: Hlt1SMOG2D2Kpi
  decision: Hlt1SMOG2D2Kpi.selected
  candidates: Hlt1SMOG2D2Kpi.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SMOG2D2Kpi_pre
  postscale_label: Hlt1SMOG2D2Kpi_post
  routing_bits: [15]
- name: Hlt1SMOG22BodyGeneric
  decision: Hlt1SMOG22BodyGeneric.selected
  candidates: Hlt1SMOG22BodyGeneric.chosen
  prescale: 0.3
  postscale: 1
  prescale_label: Hlt1SMOG22BodyGeneric_pre
  postscale_label: Hlt1SMOG22BodyGeneric_post
  routing_bits: []
- name: Hlt1SMOG22BodyGenericPrompt
  decision: Hlt1SMOG22BodyGenericPrompt.selected
  candidates: Hlt1SMOG22BodyGenericPrompt.chosen
  prescale: 0.01
  postscale: 1
  prescale_label: Hlt1SMOG22BodyGenericPrompt_pre
  postscale_label: Hlt1SMOG22BodyGenericPrompt_post
  routing_bits: []
- name: Hlt1SMOG2etacTopp
  decision: Hlt1SMOG2etacTopp.selected
  candidates: Hlt1SMOG2etacTopp.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SMOG2etacTopp_pre
  postscale_label: Hlt1SMOG2etacTopp_post
  routing_bits: [15]
- name: Hlt1SMOG2KsTopipi
  decision: Hlt1SMOG2KsTopipi.selected
  candidates: Hlt1SMOG2KsTopipi.chosen
  prescale: 0.3
  postscale: 1
  prescale_label: Hlt1SMOG2KsTopipi_pre
  postscale_label: Hlt1SMOG2KsTopipi_post
  routing_bits: [15]
- name: Hlt1SMOG2L0Toppi
  decision: Hlt1SMOG2L0Toppi.selected
  candidates: Hlt1SMOG2L0Toppi.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SMOG2L0Toppi_pre
  postscale_label: Hlt1SMOG2L0Toppi_post
  routing_bits: [15]
- name: Hlt1SMOG2SingleMuon
  decision: Hlt1SMOG2SingleMuon.selected
  candidates: Hlt1SMOG2SingleMuon.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SMOG2SingleMuon_pre
  postscale_label: Hlt1SMOG2SingleMuon_post
  routing_bits: [15]
- name: Hlt1SMOG2DiMuonHighMass
  decision: Hlt1SMOG2DiMuonHighMass.selected
  candidates: Hlt1SMOG2DiMuonHighMass.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SMOG2DiMuonHighMass_pre
  postscale_label: Hlt1SMOG2DiMuonHighMass_post
  routing_bits: [15]
- name: Hlt1SMOG2DisplacedDiMuon
  decision: Hlt1SMOG2DisplacedDiMuon.selected
  candidates: Hlt1SMOG2DisplacedDiMuon.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SMOG2DisplacedDiMuon_pre
  postscale_label: Hlt1SMOG2DisplacedDiMuon_post
  routing_bits: []
- name: Hlt1SMOG2JPsiToMuMuTaP_PosTag
  decision: Hlt1SMOG2JPsiToMuMuTaP_PosTag.selected
  candidates: Hlt1SMOG2JPsiToMuMuTaP_PosTag.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SMOG2JPsiToMuMuTaP_PosTag_pre
  postscale_label: Hlt1SMOG2JPsiToMuMuTaP_PosTag_post
  routing_bits: []
- name: Hlt1SMOG2JPsiToMuMuTaP_NegTag
  decision: Hlt1SMOG2JPsiToMuMuTaP_NegTag.selected
  candidates: Hlt1SMOG2JPsiToMuMuTaP_NegTag.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1SMOG2JPsiToMuMuTaP_NegTag_pre
  postscale_label: Hlt1SMOG2JPsiToMuMuTaP_NegTag_post
  routing_bits: []
- name: Hlt1SMOG2MinimumBias
  decision: Hlt1SMOG2MinimumBias.selected
  candidates: Hlt1SMOG2MinimumBias.chosen
  prescale: 3e-05
  postscale: 1
  prescale_label: Hlt1SMOG2MinimumBias_pre
  postscale_label: Hlt1SMOG2MinimumBias_post
  routing_bits: []
- name: Hlt1SMOG2BENoBias
  decision: Hlt1SMOG2BENoBias.selected
  candidates: Hlt1SMOG2BENoBias.chosen
  prescale: 0.0003
  postscale: 1
  prescale_label: Hlt1SMOG2BENoBias_pre
  postscale_label: Hlt1SMOG2BENoBias_post
  routing_bits: []
- name: Hlt1SMOG2PassThroughLowMult5
  decision: Hlt1SMOG2PassThroughLowMult5.selected
  candidates: Hlt1SMOG2PassThroughLowMult5.chosen
  prescale: 0.1
  postscale: 1
  prescale_label: Hlt1SMOG2PassThroughLowMult5_pre
  postscale_label: Hlt1SMOG2PassThroughLowMult5_post
  routing_bits: []
- name: Hlt1BeamGas
  decision: Hlt1BeamGas.selected
  candidates: Hlt1BeamGas.chosen
  prescale: 1
  postscale: 0.001
  prescale_label: Hlt1BeamGas_pre
  postscale_label: Hlt1BeamGas_post
  routing_bits: [2]
- name: Hlt1BGIPseudoPVsNoBeam
  decision: Hlt1BGIPseudoPVsNoBeam.selected
  candidates: Hlt1BGIPseudoPVsNoBeam.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1BGIPseudoPVsNoBeam_pre
  postscale_label: Hlt1BGIPseudoPVsNoBeam_post
  routing_bits: [11]
- name: Hlt1BGIPseudoPVsBeamOne
  decision: Hlt1BGIPseudoPVsBeamOne.selected
  candidates: Hlt1BGIPseudoPVsBeamOne.chosen
  prescale: 0.01
  postscale: 1
  prescale_label: Hlt1BGIPseudoPVsBeamOne_pre
  postscale_label: Hlt1BGIPseudoPVsBeamOne_post
  routing_bits: [11]
- name: Hlt1BGIPseudoPVsBeamTwo
  decision: Hlt1BGIPseudoPVsBeamTwo.selected
  candidates: Hlt1BGIPseudoPVsBeamTwo.chosen
  prescale: 0.065
  postscale: 1
  prescale_label: Hlt1BGIPseudoPVsBeamTwo_pre
  postscale_label: Hlt1BGIPseudoPVsBeamTwo_post
  routing_bits: [11]
- name: Hlt1BGIPseudoPVsUpBeamBeam
  decision: Hlt1BGIPseudoPVsUpBeamBeam.selected
  candidates: Hlt1BGIPseudoPVsUpBeamBeam.chosen
  prescale: 0.001
  postscale: 1
  prescale_label: Hlt1BGIPseudoPVsUpBeamBeam_pre
  postscale_label: Hlt1BGIPseudoPVsUpBeamBeam_post
  routing_bits: [11]
- name: Hlt1BGIPseudoPVsDownBeamBeam
  decision: Hlt1BGIPseudoPVsDownBeamBeam.selected
  candidates: Hlt1BGIPseudoPVsDownBeamBeam.chosen
  prescale: 0.05
  postscale: 1
  prescale_label: Hlt1BGIPseudoPVsDownBeamBeam_pre
  postscale_label: Hlt1BGIPseudoPVsDownBeamBeam_post
  routing_bits: [11]
- name: Hlt1BGIPseudoPVsIRBeamBeam
  decision: Hlt1BGIPseudoPVsIRBeamBeam.selected
  candidates: Hlt1BGIPseudoPVsIRBeamBeam.chosen
  prescale: 4e-05
  postscale: 1
  prescale_label: Hlt1BGIPseudoPVsIRBeamBeam_pre
  postscale_label: Hlt1BGIPseudoPVsIRBeamBeam_post
  routing_bits: [11]
- name: Hlt1D2KPiAlignment
  decision: Hlt1D2KPiAlignment.selected
  candidates: Hlt1D2KPiAlignment.chosen
  prescale: 0.002
  postscale: 1
  prescale_label: Hlt1D2KPiAlignment_pre
  postscale_label: Hlt1D2KPiAlignment_post
  routing_bits: [3]
- name: Hlt1DiMuonJpsiMassAlignment
  decision: Hlt1DiMuonJpsiMassAlignment.selected
  candidates: Hlt1DiMuonJpsiMassAlignment.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1DiMuonJpsiMassAlignment_pre
  postscale_label: Hlt1DiMuonJpsiMassAlignment_post
  routing_bits: [3, 4]
- name: Hlt1UpsilonAlignment
  decision: Hlt1UpsilonAlignment.selected
  candidates: Hlt1UpsilonAlignment.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1UpsilonAlignment_pre
  postscale_label: Hlt1UpsilonAlignment_post
  routing_bits: [3, 12]
- name: Hlt1RICH1Alignment
  decision: Hlt1RICH1Alignment.selected
  candidates: Hlt1RICH1Alignment.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1RICH1Alignment_pre
  postscale_label: Hlt1RICH1Alignment_post
  routing_bits: [5]
- name: Hlt1RICH2Alignment
  decision: Hlt1RICH2Alignment.selected
  candidates: Hlt1RICH2Alignment.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1RICH2Alignment_pre
  postscale_label: Hlt1RICH2Alignment_post
  routing_bits: [7]
- name: Hlt1ODINLumi
  decision: Hlt1ODINLumi.selected
  candidates: Hlt1ODINLumi.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1ODINLumi_pre
  postscale_label: Hlt1ODINLumi_post
  routing_bits: [1]
- name: Hlt1ODIN1kHzLumi
  decision: Hlt1ODIN1kHzLumi.selected
  candidates: Hlt1ODIN1kHzLumi.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1ODIN1kHzLumi_pre
  postscale_label: Hlt1ODIN1kHzLumi_post
  routing_bits: [1]
- name: Hlt1ODINCalib
  decision: Hlt1ODINCalib.selected
  candidates: Hlt1ODINCalib.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1ODINCalib_pre
  postscale_label: Hlt1ODINCalib_post
  routing_bits: [10]
- name: Hlt1TAEPassthrough
  decision: Hlt1TAEPassthrough.selected
  candidates: Hlt1TAEPassthrough.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1TAEPassthrough_pre
  postscale_label: Hlt1TAEPassthrough_post
  routing_bits: [6]
- name: Hlt1NonZeroSuppress
  decision: Hlt1NonZeroSuppress.selected
  candidates: Hlt1NonZeroSuppress.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1NonZeroSuppress_pre
  postscale_label: Hlt1NonZeroSuppress_post
  routing_bits: [21]
- name: Hlt1ODINNoBias
  decision: Hlt1ODINNoBias.selected
  candidates: Hlt1ODINNoBias.chosen
  prescale: 1
  postscale: 1
  prescale_label: Hlt1ODINNoBias_pre
  postscale_label: Hlt1ODINNoBias_post
  routing_bits: []
- name: Hlt1VeloMicroBias
  decision: Hlt1VeloMicroBias.selected
  candidates: Hlt1VeloMicroBias.chosen
  prescale: 1
  postscale: 0.001
  prescale_label: Hlt1VeloMicroBias_pre
  postscale_label: Hlt1VeloMicroBias_post
  routing_bits: [2, 8]
- name: Hlt1VeloMicroBiasVeloClosing
  decision: Hlt1VeloMicroBiasVeloClosing.selected
  candidates: Hlt1VeloMicroBiasVeloClosing.chosen
  prescale: 1
  postscale: 0.003
  prescale_label: Hlt1VeloMicroBiasVeloClosing_pre
  postscale_label: Hlt1VeloMicroBiasVeloClosing_post
  routing_bits: [8]
- name: Hlt1Passthrough
  decision: Hlt1Passthrough.selected
  candidates: Hlt1Passthrough.chosen
  prescale: 0.0001
  postscale: 1
  prescale_label: Hlt1Passthrough_pre
  postscale_label: Hlt1Passthrough_post
  routing_bits: []
- name: Hlt1GECPassthrough
  decision: global_event_cut.selected
  candidates: global_event_cut.chosen
  prescale: 0.0001
  postscale: 1
  prescale_label: Hlt1GECPassthrough_pre
  postscale_label: Hlt1GECPassthrough_post
  routing_bits: []
- name: Hlt1ErrorBank
  flags: [error_bank]
  prescale: 0.0001
  postscale: 1
  prescale_label: Hlt1ErrorBank_pre
  postscale_label: Hlt1ErrorBank_post
  routing_bits: [25]
- name: Hlt1PassthroughLargeEvent
  flags: [oversized]
  prescale: 1
  postscale: 1
  prescale_label: Hlt1PassthroughLargeEvent_pre
  postscale_label: Hlt1PassthroughLargeEvent_post
  routing_bits: [26]
- name: MyPairs
  decision: MyPairs.selected
  candidates: MyPairs.chosen
  prescale: 1
  postscale: 1
  prescale_label: MyPairs_pre
  postscale_label: MyPairs_post
  routing_bits: [14]
- name: MyHalf
  decision: all_events.selected
  prescale: 0.5
  postscale: 1
  prescale_label: MyHalf_pre
  postscale_label: MyHalf_post
  routing_bits: []
- name: Hlt1Error
  flags: [bad_odin, error_bank, bad_bank, oversized]
  prescale: 1
  postscale: 1
  prescale_label: Hlt1Error_pre
  postscale_label: Hlt1Error_post
  routing_bits: [25]

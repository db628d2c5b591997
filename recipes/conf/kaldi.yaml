# A plain GMM-UBM with the sizes of Kaldi's egs/sre10/v1, for comparing speed with Kaldi's tools.
subsystems: [pitch, gmm-ubm]
pitch:
  tracker: autocorr
  model: [ltm]
gmm-ubm:
  low: 20
  high: 3700
  bands: 23
  knee: 700
  cepstra: 20
  deltas: 2
  delta_reach: 3
  components: 512
  sample_frames: 500000
  sample_passes: 20
  full_passes: 4
  relevance: 16
  top: 5

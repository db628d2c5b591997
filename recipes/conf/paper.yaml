# Sönmez, Heck, Weintraub and Shriberg (1997). docs/methods.md lists what the paper leaves open.
subsystems: [pitch, gmm-ubm]
pitch:
  tracker: auditory
  model: [ltm]
gmm-ubm:
  low: 60
  high: 3800
  bands: 28
  knee: 700
  flat: 0.5
  cepstra: 27
  c0: false
  deltas: 0
  mean_frames: 0
  vad: 0
  components: 64
  adaptation: em
  best_frames: 0.75

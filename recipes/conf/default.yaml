# Every other system starts from this one. `spkver plugins` lists each plugin's own defaults.
subsystems: [pitch, supervector, harmonics, talkers]
pitch:
  tracker: pitchnet
  model: [ltm, contour]
# A second front end, fine enough to resolve the low harmonics. It helps most in overlapped speech.
harmonics:
  plugin: supervector
  window: 0.032
  bands: 56
  knee: 500
  root: 0.08
  cepstra: 40
  deltas: 1
  delta_reach: 3
  vad: 0.03

# Every other system starts from this one. `spkver plugins` lists each plugin's own defaults.
subsystems: [pitch, supervector, harmonics, fullband, talkers]
pitch:
  tracker: pitchnet
  model: [ltm, contour]
# A front end fine enough to resolve the low harmonics. It helps most in overlapped speech.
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
  components: 128
  rank: 150
# The whole band, with the voice's mean spectrum. It abstains where audio is in the telephone band.
fullband:
  plugin: supervector
  wideband_only: true
  rate: 16000
  high: 7600
  window: 0.032
  bands: 64
  knee: 1000
  root: 0.1
  colour: true
  cepstra: 50
  deltas: 1
  delta_reach: 3
  vad: 0.03
  aligning: 16
  components: 128
  emphasis: 0.7
  between: 0.1
  power: 1
  voice: 8

subsystems: [pitch, supervector, talkers]
pitch:
  tracker: pitchnet
  model: [ltm, contour]

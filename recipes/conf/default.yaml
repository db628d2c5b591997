subsystems: [pitch, supervector]
pitch:
  tracker: pitchnet
  model: [ltm, contour]

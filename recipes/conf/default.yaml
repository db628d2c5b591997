subsystems: [pitch, gmm-ubm]
pitch:
  tracker: autocorr
  model: [ltm]

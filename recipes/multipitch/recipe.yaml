description: Two-talker pitch tracking, measured on mixtures of your one-talker speech.
stages:
  data: prepare_clips.py
  mix: mix_clips.py
  train: train_trackers.py
  track: track_mixtures.py
  report: report_errors.py
options:
  multipitch:
    trackers: [gct-tvgmm, gct-published, gct-kalman, pitchnet]
  gct-published:
    plugin: gct-tvgmm
    preset: published

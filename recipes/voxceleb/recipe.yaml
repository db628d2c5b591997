description: VoxCeleb with one of its trial lists. Each utterance is its own model.
stages:
  data: prepare_data.py
  pitch: track_pitch.py
  pitch-model: fit_pitch_models.py
  cepstral: fit_cepstral_models.py
  score: score_trials.py
  fuse: fuse_scores.py
  report: write_report.py
options:
  report:
    preset: voxsrc

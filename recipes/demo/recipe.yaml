description: Synthetic voices through simulated handsets. Its error rates say nothing about real speech.
stages:
  data: synthesise_corpus.py
  pitch: track_pitch.py
  pitch-model: fit_pitch_models.py
  cepstral: fit_cepstral_models.py
  score: score_trials.py
  fuse: fuse_scores.py
  report: write_report.py

description: Your own corpus, as Kaldi data directories or as a folder for each speaker.
stages:
  data: prepare_data.py
  pitch: track_pitch.py
  pitch-model: fit_pitch_models.py
  cepstral: fit_cepstral_models.py
  score: score_trials.py
  fuse: fuse_scores.py
  report: write_report.py

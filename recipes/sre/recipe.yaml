description: A NIST speaker recognition evaluation, as it was distributed.
stages:
  data: prepare_data.py
  pitch: track_pitch.py
  pitch-model: fit_pitch_models.py
  cepstral: fit_cepstral_models.py
  score: score_trials.py
  fuse: fuse_scores.py
  report: write_report.py
  submit: write_submission.py

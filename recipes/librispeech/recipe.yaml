description: Read speech from LibriSpeech through simulated handsets, under NIST's 1996 protocol.
stages:
  data: render_corpus.py
  pitch: track_pitch.py
  pitch-model: fit_pitch_models.py
  cepstral: fit_cepstral_models.py
  score: score_trials.py
  fuse: fuse_scores.py
  report: write_report.py
  paper: compare_with_paper.py

description: A calibrated neural system for recordings of any kind, made from a little of LibriSpeech.
stages:
  data: list_speech.py
  pitch: track_pitch.py
  pitch-model: fit_pitch_models.py
  cepstral: fit_cepstral_models.py
  score: score_trials.py
  fuse: fuse_scores.py
  report: write_report.py
options:
  subsystems: [pitch, supervector, harmonics, fullband, talkers, onnx]
  onnx: {quantise: true, before_relu: true}

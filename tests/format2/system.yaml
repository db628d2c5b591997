# Made system.spkver: spkver run demo --system system.yaml, with a tiny random network; then export.
# speech.voice enrols ../format1/speech.flac, a synthetic voice, up to 2.5 s.
# Never remake these files: they stand for what users have stored.
subsystems: [pitch, supervector, fullband, talkers, gmm-ubm, ivector, onnx]
pitch: {model: [ltm, gaussian, contour]}
demo: {train_speakers: 6, dev_speakers: 10, eval_speakers: 6, session_seconds: 6}
fusion: {hours: 0.1}
contour: {components: 4, rank: 4}
supervector: {components: 4, rank: 4}
fullband: {components: 4, rank: 4, wideband_only: false}
talkers: {components: 4, rank: 4, threshold: 0}
gmm-ubm: {components: 8}
ivector: {components: 4, rank: 4}
onnx: {model: tiny.onnx}

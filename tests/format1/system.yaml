# Made these files: spkver run demo --system system.yaml; then export, and enroll speech.flac.
# speech.flac is a synthetic voice. Never remake them: they stand for what users have stored.
subsystems: [pitch, supervector, talkers, gmm-ubm, ivector]
pitch: {model: [ltm, gaussian, contour]}
demo: {train_speakers: 6, dev_speakers: 10, eval_speakers: 6, session_seconds: 6}
contour: {components: 4, rank: 4}
supervector: {components: 4, rank: 4}
talkers: {components: 4, rank: 4, threshold: 0}
gmm-ubm: {components: 8}
ivector: {components: 4, rank: 4}

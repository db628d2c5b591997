# The stage scripts that `spkver init` copied in earlier releases, by the digest of their code and
# of the neighbours that they import. An unedited copy stands for today's script of that name.
"77d439bd44965a8849ff": demo/synthesise_corpus.py
"bdd231947e0c33952a7f": kaldi/prepare_data.py
"c3dd9c8bff794191cdd3": librispeech/compare_with_paper.py
"861fe5b67ef5da9a4242": librispeech/render_corpus.py
"2c505705aa04a905cf44": multipitch/mix_clips.py
"d108c67be305098b5cbc": multipitch/prepare_clips.py
"5c8448627fdaaf0e62ac": multipitch/report_errors.py
"d122643e03a422f56ccf": multipitch/track_mixtures.py
"571563b5d7cf40186a94": multipitch/train_trackers.py
"d2fdb657035a21a106d1": sre/prepare_data.py
"c5bc7a22cb0c4c1afde9": sre/write_submission.py
"08ecc7512f1d078917ad": steps/fit_cepstral_models.py
"cc060ff61a8d9b9e2326": steps/fit_pitch_models.py
"d85f3d46a7705fa590a6": steps/fuse_scores.py
"b2602cccb5c921616498": steps/score_trials.py
"73ed1b1d6e36bbf990d9": steps/track_pitch.py
"a4249dea04ad6fb51856": steps/write_report.py
"e3120464e97f2de3fc87": voxceleb/prepare_data.py

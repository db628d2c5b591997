# The stage scripts that `spkver init` copied in earlier releases, by the digest of their code and
# of the neighbours that they import. An unedited copy stands for today's script of that name.
"d3f665df72b0853ae836": demo/synthesise_corpus.py
"3a949aee6226cbacccf7": kaldi/prepare_data.py
"56c1279b595d22f8ed50": librispeech/compare_with_paper.py
"f3008c038061c86cd738": librispeech/render_corpus.py
"27daaa385231e3c8c44f": multipitch/mix_clips.py
"0e7a4cf3de79ee52ae52": multipitch/prepare_clips.py
"828a011b271d54eadfbd": multipitch/report_errors.py
"5407cc3aa8691a036642": multipitch/track_mixtures.py
"796f43b8dcbafd22871f": multipitch/train_trackers.py
"60952df5ad1064571924": sre/prepare_data.py
"31f9b82f106cfb077e1a": sre/write_submission.py
"d3bedab40a840d533b09": steps/fit_cepstral_models.py
"6f4b5ad9819f10a3f855": steps/fit_pitch_models.py
"4c88293f0b94248d6b5e": steps/fuse_scores.py
"115385f5e6c050ef2acf": steps/score_trials.py
"8a376800ec63d90641d6": steps/track_pitch.py
"9e54e12e8e1e3b5c06df": steps/write_report.py
"330b78bcdaaad1fdbd78": voxceleb/prepare_data.py

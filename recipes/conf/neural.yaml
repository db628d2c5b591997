# The default system beside a pretrained network, which is downloaded unless onnx.model is a file.
subsystems: [pitch, supervector, harmonics, fullband, talkers, onnx]

# The default system beside a pretrained network, which is downloaded unless onnx.model is a file.
subsystems: [pitch, supervector, harmonics, fullband, talkers, onnx]
onnx:
  # With 8-bit convolutions the whole system is no slower than the network alone in floating point.
  quantise: true
  # 3D-Speaker's CAM++ ends in no ReLU, but some exports of it do, and lose half of each vector.
  before_relu: true

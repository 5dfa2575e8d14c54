# @package _global_
# The official baseline of DCASE 2020 Task 2.
loss: mse
epochs: 100
model:
  _target_: asdsweep.frontends.dense
  name: baseline
  frames: 5
  standardise: false
  encoder: [128, 128, 128, 128, 8]
  decoder: [128, 128, 128, 128]
  conditioned: false
  loss: ${loss}
  epochs: ${epochs}
  batch_size: 512
  windows_per_clip: null # every window
  learning_rate: 0.001
  validation: 0.1
  settle: false

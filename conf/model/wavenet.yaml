# @package _global_
# Our reading of Agrawal and Maurya's technical report for DCASE 2020 Task 2.
loss: mse
epochs: 500
n_fft: 4096
model:
  _target_: asdsweep.frontends.wavenet
  name: wavenet
  frames: 32
  standardise: true
  layers: 3
  channels: 64
  bottleneck: 16
  kernel: 3
  heads: 4
  conditioned: true
  loss: ${loss}
  epochs: ${epochs}
  batch_size: 64
  windows_per_clip: 10
  learning_rate: 0.001
  decay: 0.95
  decay_every: 5
  validation: 0.1
  patience: 50
  stride: 4

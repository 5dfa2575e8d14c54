# @package _global_
# Your own nn.Module. Keys that you add under `model` go to its constructor.
loss: mse
epochs: 100
model:
  _target_: ???
  name: null # the class's name
  frames: 10
  standardise: true
  alpha: ${alpha} # these two apply if `forward` takes the IDs
  C: ${C}
  loss: ${loss}
  epochs: ${epochs}
  batch_size: 512
  windows_per_clip: 300
  learning_rate: 0.001
  decay: 0.95
  decay_every: 5
  validation: 0
  patience: null
  settle: true
  stride: 1

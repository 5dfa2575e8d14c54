# @package _global_
# Your own nn.Module that gives vectors. Keys that you add under `model` go to its constructor.
epochs: 100
model:
  _target_: ???
  name: null # the class's name
  reads: log_mel # or samples, or a table's columns
  frames: null # in a window. null is the whole clip, or in training 10 frames or 4096 samples
  stride: null # between the windows of a clip; null is half a window
  # The rest applies if the class has a `loss` method, and so is trained.
  standardise: true
  epochs: ${epochs}
  batch_size: 128
  windows_per_clip: 30
  learning_rate: 0.001
  decay: 0.95
  decay_every: 5
  validation: 0
  patience: null
  settle: true

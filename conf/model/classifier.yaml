# @package _global_
# Learns the ID under an angular margin with mixup, and is scored by distances on its embedding.
epochs: 30
model:
  _target_: asdsweep.frontends.classifier
  name: classifier
  frames: 32
  standardise: true
  layers: 3
  channels: 128
  centres: 8
  margin: 0.2
  scale: 16
  augment: true # always true with one ID
  attributes: null # true also learns those in the challenge's file names, such as vel_6_loc_A
  epochs: ${epochs}
  batch_size: 64
  windows_per_clip: 20
  least_steps: 50
  learning_rate: 0.002
  decay: 0.85
  decay_every: 2
  settle: true

# @package _global_
# Kapka, "ID-Conditioned Auto-Encoder for Unsupervised Anomaly Detection", 2020.
loss: mae
epochs: 100
model:
  _target_: asdsweep.frontends.dense
  name: idcae
  frames: 10
  standardise: true
  encoder: [128, 64, 32, 16]
  decoder: [128, 128, 128, 128]
  conditioned: true
  alpha: ${alpha}
  C: ${C}
  loss: ${loss}
  epochs: ${epochs}
  batch_size: 512
  windows_per_clip: 300
  learning_rate: 0.001
  decay: 0.95
  decay_every: 5
  settle: true # false keeps the last step's weights and running averages, as the paper does

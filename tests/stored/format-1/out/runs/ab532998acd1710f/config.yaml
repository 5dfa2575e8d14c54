machine: pump
seed: 0
aggregation: null
precision: auto
out: out
alpha: 0.75
C: 5
mels: 8
loss: mae
epochs: 3
halving: false
trials: 24
trials_at_once: 6
sample_rate: 16000
n_fft: 1024
hop: 512
data:
  holdout: 0.4
  test_share: 0.2
  additional: true
  split_seed: 0
  channel: 0
  clip_seconds: 10
  _target_: asdsweep.data.demo.Demo
  ids: 2
  additional_ids: 0
  train_clips: 12
  test_clips: 4
compute:
  device: null
  processes: null
  cohort_size: null
  compile: null
model:
  _target_: asdsweep.models.dense.DenseAutoEncoder
  name: idcae
  frames: 4
  standardise: true
  encoder:
  - 4
  decoder:
  - 4
  conditioned: true
  alpha: 0.75
  C: 5
  loss: mae
  epochs: 3
  batch_size: 512
  windows_per_clip: 300
  learning_rate: 0.001
  decay: 0.95
  decay_every: 5
  settle: true
demo_epochs:
  baseline: 100
  wavenet: 20

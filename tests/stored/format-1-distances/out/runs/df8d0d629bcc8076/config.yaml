machine: pump
seed: 0
aggregation: null
precision: auto
out: out
alpha: 0.75
C: 5
mels: 8
loss: null
epochs: 5
ensemble: false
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
  processes: 1
  cohort_size: null
  compile: null
model:
  _target_: asdsweep.models.gaussian.Gaussian
  name: gaussian
  pooling: modulation
  rank_decay: 0.95
demo_epochs:
  baseline: 100
  wavenet: 20

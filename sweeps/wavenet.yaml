# What the WaveNet paper varies. It gives no values for the layers and the bottleneck.
defaults:
  - override /model: wavenet
  - _self_
data:
  holdout: 0
hydra:
  sweeper:
    params:
      n_fft: 4096,8192
      hop: 512,1024
      model.frames: 4,32
      model.layers: 3,5
      model.bottleneck: 8,16
      model.conditioned: true,false

# @package _global_
# Closed-form: one pooling, and every distance on it as an aggregation.
model:
  _target_: asdsweep.frontends.gaussian
  name: gaussian
  pooling: mean # or quiet, loud, change, modulation, rank
  bands: null # or lower, upper: that half of the mel bands
  rank_decay: 0.95 # for rank: below 1 weighs the loud frames, above 1 the quiet ones

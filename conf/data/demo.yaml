# @package _global_
data:
  _target_: asdsweep.data.demo.Demo
  ids: 3
  additional_ids: 0 # IDs with training clips and unlabelled test clips only
  holdout: 0.25 # enough for thresholds
  train_clips: 24
  test_clips: 15

# Short schedules, so that the demo sweep ends within a minute or so.
epochs: ${oc.select:demo_epochs.${model.name},5}
demo_epochs:
  baseline: 100
  wavenet: 20

defaults:
  - _self_
  - model: idcae
  - data: demo
  - aggregation: null
  - sweep: null
  - override hydra/sweeper: asdsweep

machine: null # one type or a list; null takes every type in the data
seed: 0
aggregation: null # the score that the sweep ranks by; null takes the model's own
backend: {} # that score's settings, or the _target_ of your own back end and its arguments
precision: auto # or float32, bfloat16
out: outputs

# The paper's grid. Each model sets its own defaults for `loss` and `epochs`.
alpha: 0.75
C: 5
mels: 128
loss: null
epochs: null

ensemble: false # end by building the detector
halving: false # train a grid briefly, and only its best to the end
trials: 24 # of a search over intervals, for each machine
trials_at_once: 6

sample_rate: 16000
n_fft: 1024
hop: 512

data:
  holdout: 0.1 # of each ID's normal clips, kept from training for scales and thresholds
  test_share: 0.2 # of each ID's normal clips, where the layout has no test split
  few_clips: 0 # an ID with fewer normal clips holds none out, which suits closed-form models
  additional: true # false leaves out the IDs that have no labelled test clips
  split_seed: 0
  channel: null # counted from 0; null takes 0, and stops if the sound seems to be on another
  far_channel: null # of a second microphone, by which noise is taken out of the log-mel
  clip_seconds: 10 # a recording over twice as long is cut into clips of this length
  keep_odd: false # true also learns from a normal clip that is unlike all others
  normal: [] # your own names for folders or files of normal clips, such as gut or '*_ok'
  anomaly: [] # and of faults

compute: # null chooses from the hardware and the job
  device: null # cpu or cuda
  processes: null
  cohort_size: null
  compile: null

hydra:
  help:
    template: |
      usage: asdsweep run [-m] [KEY=VALUE ...]

      Train and score one trial or, with -m, every combination of the values listed.

      examples:
        asdsweep run -m alpha=0.5,0.75,0.9 C=0,2.5,5,10
        asdsweep run data=folder data.root=recordings model=baseline
        asdsweep run -m sweep=paper_grid data=folder data.root=dev_data
        asdsweep run -m model=encoder model._target_=my_file.MyEncoder +model.width=16,64
        asdsweep run model=gaussian backend._target_=pyod.models.knn.KNN

      Choices:
      $APP_CONFIG_GROUPS
      Settings:
      $CONFIG
      --cfg job --resolve shows a trial's settings and runs nothing. --config-dir DIR adds your own.

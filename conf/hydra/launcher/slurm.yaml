# One Slurm job per cohort. A job that is pre-empted or out of time is queued again, and goes on
# from its last epoch. Set the rest as in: hydra.launcher.partition=gpu hydra.launcher.gres=gpu:1
defaults:
  - submitit_slurm

submitit_folder: "" # for the logs; empty is jobs/slurm in `out`
name: asdsweep
array_parallelism: 16
cpus_per_task: 1
mem_gb: 4
timeout_min: 240
max_num_timeout: 1000
additional_parameters:
  requeue: true

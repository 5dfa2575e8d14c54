# @package _global_
# One layer of a pretrained audio model, pooled. It needs: pip install ".[pretrained]"
model:
  _target_: asdsweep.frontends.pretrained
  name: pretrained
  source: MIT/ast-finetuned-audioset-10-10-0.4593 # a name on the Hugging Face Hub, or a folder
  revision: null # a branch, tag or commit on the hub; null is the latest
  layer: -1 # 0 is the first layer's input, and -1 the last layer's output
  pooling: mean # or max, mean_std

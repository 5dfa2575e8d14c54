# @package _global_
aggregation: confidence

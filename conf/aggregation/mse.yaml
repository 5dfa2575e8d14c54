# @package _global_
aggregation: mse

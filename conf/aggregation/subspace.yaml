# @package _global_
aggregation: subspace

# @package _global_
aggregation: e2

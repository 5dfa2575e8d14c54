# @package _global_
aggregation: e1

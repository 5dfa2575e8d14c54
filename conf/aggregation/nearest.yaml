# @package _global_
aggregation: nearest

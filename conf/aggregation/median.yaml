# @package _global_
aggregation: median

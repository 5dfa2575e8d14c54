# @package _global_
aggregation: domains

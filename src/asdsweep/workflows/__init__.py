"""Whole tasks, with the trackers around the core. The command line and Python both call these."""

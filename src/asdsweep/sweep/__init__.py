"""From a command line to trials, runs, cohorts and jobs."""

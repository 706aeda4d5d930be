"""The course as data: its list of pages, their notebooks and the learner's copy."""

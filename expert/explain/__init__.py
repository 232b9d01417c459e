"""Explain a decision: a `Trace` of each run, one `Explanation`, and the sections that show it.

A `Record` holds a decision with its traces. It asks `why` about what happened and `why_not` about
what did not, and puts their answers, which are the structs of `data`, in an `Explanation`.
Those two word the reasons. `sections` selects, orders and titles them, and `render` and `notebook`
only draw.
"""

"""Explain a decision: a `Trace` of each run, one `Explanation`, and the sections that show it.

A `Record` holds a decision with its traces. It asks `why` about what happened and `why_not` about
what did not, and puts their answers, which are the structs of `data`, in an `Explanation`.
`sections` finds the words and the order for them, and `render` and `notebook` only draw.
"""

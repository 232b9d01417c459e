"""The advisors: search, exact solvers and learners."""

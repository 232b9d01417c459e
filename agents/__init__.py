"""The shipped advisors: searches, exact solvers and learners."""

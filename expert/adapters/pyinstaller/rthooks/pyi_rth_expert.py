"""A frozen program has no other Python than itself, so it is also its own supervised process."""

import sys

if sys.argv[1:2] == ["--expert-worker"]:
    from expert.process.workers import serve

    del sys.argv[1]
    serve()

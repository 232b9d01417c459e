"""What the studio knows, with no NiceGUI in it.

State changes only on the event loop. Slow work runs in threads, and returns values.

Each move keeps its `Record`, and each result keeps its sources, so the page never decides again to
explain the past.
"""

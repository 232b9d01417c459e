"""What the studio knows, with no NiceGUI in it.

State changes only on the event loop. Slow work runs in threads, and returns values.
"""

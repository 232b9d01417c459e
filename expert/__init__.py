"""Write a game strategy as CLIPS rules, see why it plays each move, prove that it is right.

`__init__.pyi` lists the public names. Each is imported on first use, so that a program pays only
for what it uses.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Our parser never prints a tree. Through rich, that would bring in IPython and numpy."""

excludedimports = ["rich"]

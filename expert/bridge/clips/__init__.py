"""Load a program into CLIPS and run it. No other package imports `clips`."""

"""Load a program into CLIPS and run it. A supervising process never imports these modules."""

"""Win, draw or loss in Connect Four, on the usual board of 6 rows and 7 columns."""

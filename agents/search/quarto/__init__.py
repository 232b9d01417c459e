"""Win, draw or loss in Quarto."""

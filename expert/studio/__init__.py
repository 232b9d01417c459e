"""A local page for editing rules, playing against them and seeing why they move."""

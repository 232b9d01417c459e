"""What tune, suggest and train share: collect examples, fit to them, and test the result."""

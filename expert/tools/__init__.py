"""The tools that measure and improve a strategy. They return data, and print nothing."""

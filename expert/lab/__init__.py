"""Tools that measure and improve a strategy: cases, verify, arena, suggest and training."""

"""Ways to judge and improve a strategy: cases, verify, arena, suggest, training."""

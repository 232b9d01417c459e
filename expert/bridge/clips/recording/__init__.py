"""Record what each firing matched and changed."""

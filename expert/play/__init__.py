"""Agents as chains of stages, their decisions and their explanations."""

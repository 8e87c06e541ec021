"""Ranked search over a project's documents."""

"""A project's rules: drafts, versions, backtests, health and suggestions."""

"""Running it: backups, child processes, logs, metrics and readiness."""

"""Keeping the promise: audits, the automatic threshold, drift, alarms and replay."""

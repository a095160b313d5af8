"""Errors, settings, result types and scopes: no heavy import, usable from everywhere."""

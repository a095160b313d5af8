"""Downloading and compiling a model. It all needs torch, so it only ever runs in a child process."""

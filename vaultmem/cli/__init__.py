"""The command line. A command parses, calls the facade and prints."""

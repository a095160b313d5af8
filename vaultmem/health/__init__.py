"""Is the memory working?"""

"""The memory of a team of agents and people: Markdown in git, with hybrid search.

__init__.pyi lists the library's names. Each is imported on first use, so that a hook starts fast.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

from tests.searching import cheap, endpoint

__all__ = ["cheap", "endpoint"]

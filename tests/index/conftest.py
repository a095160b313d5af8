from tests.searching import endpoint

__all__ = ["endpoint"]

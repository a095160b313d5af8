import pytest

from tests.chatting import chat
from tests.support import put

__all__ = ["chat"]

BIKE_SHOP = {
    "contact.md": (
        "# Getting here\nSpoke & Chain, 7 Canal Wharf, Leeds LS11 5PS. Call 0113 496 0777.\n\n"
        "## Parking\nThere is no car park, but you can stop in the loading bay for 20 minutes.\n"
    ),
    "hours.md": (
        "# Opening hours\n| | |\n|---|---|\n| Tue – Fri | 8:00 – 18:30 |\n| Sat | 9:00 – 17:00 |\n\n"
        "## Holidays\nWe are closed from 23 December until 3 January.\n"
    ),
    "workshop.md": (
        "# Workshop prices\n| Job | Price |\n|---|---|\n| Puncture repair | £12 |\n| Brake adjustment | £15 |\n"
        "| Gear tune | £18 |\n| Wheel truing | £20 |\n| **Basic service** | £49 |\n"
    ),
    "classes.md": (
        "# Maintenance classes\nLearn to look after your own bike on the first Thursday of each month.\n\n"
        "A class costs £35, tools included. [Book a place](https://spoke.example/classes).\n"
    ),
    "faq.md": (
        "# Questions\n## Can I pay in instalments?\nYes. Bikes over £400 can be bought on finance.\n\n"
        "## What if I change my mind?\nUnused goods can be returned within 28 days. %% Really 60. %%\n"
    ),
}
NO_MODELS = {"vaultmem.toml": '[model]\nprovider = "openai"\nname = "none"\n'}


@pytest.fixture
def bikes(reader, vault):
    put(vault.path / "sites/bikes", BIKE_SHOP)
    return vault.site("bikes")


@pytest.fixture
def plain_bikes(reader, vault):
    """The same site, searched by keywords alone: for tests that are not about judging."""
    put(put(vault.path, NO_MODELS) / "sites/bikes", BIKE_SHOP)
    return vault.site("bikes")

import pytest

from tests.sync.team import Team


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


@pytest.fixture
def ana(team):
    return team.found("ana")


@pytest.fixture
def ben(team, ana):
    return team.join("ben")

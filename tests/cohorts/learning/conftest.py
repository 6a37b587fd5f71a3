import pytest

from tests.cohorts.learning.studies import events, journeys_of, pretrained


@pytest.fixture(scope="session")
def six_diseases():
    return journeys_of(events())


@pytest.fixture(scope="session")
def metric(six_diseases):
    return pretrained(six_diseases)

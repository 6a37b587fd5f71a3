"""Tables in: journeys, records, the NIS and code systems."""

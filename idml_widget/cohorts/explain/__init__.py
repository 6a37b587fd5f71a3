"""What sets patients apart, who resembles whom, and agreement with reference labels."""

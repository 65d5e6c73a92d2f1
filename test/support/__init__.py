"""References, sample data and harnesses that the tests share."""

"""Browser tests of each tab. They also check that the displayed commands give the same output."""

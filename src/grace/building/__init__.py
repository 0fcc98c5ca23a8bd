"""Building: runs a route's commands, and measures what they write as it would ship."""

"""Classical curves through the dates, after Blaauw (2010)."""

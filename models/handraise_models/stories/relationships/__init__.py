"""Who is friend or foe, how that changes, and whether wishes come true."""

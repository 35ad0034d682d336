"""Who plays whom, and the one runner that plays, saves and resumes their games."""

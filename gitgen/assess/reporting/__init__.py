"""What `status`, `why`, `history` and `report` show."""

"""People's part: the queue, leases, answers and their quality."""

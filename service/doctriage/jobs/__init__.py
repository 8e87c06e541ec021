"""Background work: what each kind of job runs, and the runners that take jobs from the table."""

"""CLASS: its build, what it is asked, and its calls."""

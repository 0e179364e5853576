"""Write down an expansion history, name the data, and get a checked posterior."""

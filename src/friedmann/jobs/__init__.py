"""What the commands do: describe a run, do it, and write its folder."""

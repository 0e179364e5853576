"""The run folder: tables, figures, the HTML report and GetDist chains."""

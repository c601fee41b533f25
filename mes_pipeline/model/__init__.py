"""What the data is: columns, reports, problems and configuration. Imports nothing else of ours."""

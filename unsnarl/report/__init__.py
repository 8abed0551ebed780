"""The HTML report: one page that holds its data, style and script, and asks the network for nothing."""

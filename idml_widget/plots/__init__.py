"""Every chart, once, as a plotly figure."""

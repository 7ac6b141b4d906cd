"""Page components that Gradio lacks, or whose Gradio versions share files between clients."""

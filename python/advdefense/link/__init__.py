"""Our own framed link: its frames, packets, file transfer and frame synchroniser."""

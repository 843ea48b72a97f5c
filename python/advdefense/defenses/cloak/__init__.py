"""The cloak: any band-limited signal, sent behind a key in frames that all look the same."""

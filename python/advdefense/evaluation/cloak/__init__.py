"""The cloak's part of the scorecard: what it hides, and what it costs a user's own link."""

"""The defence for users who hold both ends: a keyed unitary mix of each frame's symbols."""

"""How rendered objects relate to each other: what they name, select and grant, and what a retry would lose of that."""

"""Users' own payloads: reading, listing, recording and checking them."""

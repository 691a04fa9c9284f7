"""How answers look: as text, json, data frames and pictures."""

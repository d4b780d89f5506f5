"""Views: each turns a Timeline into JSON, text, the page, metrics or a message. None reads or decides anything."""

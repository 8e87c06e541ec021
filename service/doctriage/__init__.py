"""Labels the documents it is sure about and sends the rest to people."""

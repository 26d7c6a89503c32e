"""What the database knows of models, versions, keys and feedback."""

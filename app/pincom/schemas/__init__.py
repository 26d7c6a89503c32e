"""Request, response and description shapes, shared by every interface."""

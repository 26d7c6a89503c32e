"""The HTTP service: routes translate requests and delegate."""

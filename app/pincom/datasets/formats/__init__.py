"""One module for each family of matrix formats; `reading` chooses among them."""

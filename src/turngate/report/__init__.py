"""What people read: view model, escaping, size budget and rendering."""

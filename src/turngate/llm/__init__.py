"""Model providers' wire formats, and the judge."""
